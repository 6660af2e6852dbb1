const table = document.getElementById("students");
const search = document.getElementById("search");
const result = document.getElementById("result");
const students = [...table.tBodies];

// NFKD parts an accent from its letter, except in these.
const PLAIN_LETTERS = { "\u00f8": "o", "\u0142": "l", "\u0111": "d", "\u0131": "i", "\u00df": "ss", "\u00e6": "ae" };

function plain(text) {
  const bare = text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
  return bare.replace(/[^\0-\x7f]/g, (letter) => PLAIN_LETTERS[letter] ?? letter);
}

function searchable(student) {
  const cells = [...student.rows[0].cells].map((cell) => cell.textContent);
  return plain(`${cells.join(" ").replace(/ details$/, "")} ${student.dataset.labels}`);
}

const texts = new Map(students.map((student) => [student, searchable(student)]));

function filter() {
  const words = plain(search.value).split(/\s+/);
  for (const [student, text] of texts) {
    const hasResult = !result.value || student.dataset.result === result.value;
    student.hidden = !(hasResult && words.every((word) => text.includes(word)));
  }
  const shown = students.filter((student) => !student.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${students.length}`;
}

function sortBy(button) {
  const column = button.dataset.column;
  const sign = button.parentNode.ariaSort === "ascending" ? -1 : 1;
  const compare = column === "score" ? (a, b) => a - b : new Intl.Collator(undefined, { numeric: true }).compare;
  for (const heading of table.tHead.rows[0].cells) heading.ariaSort = null;
  button.parentNode.ariaSort = sign > 0 ? "ascending" : "descending";
  table.append(...[...students].sort((a, b) => sign * compare(a.dataset[column], b.dataset[column])));
}

function expand(student, open) {
  if (!student.rows[1]) return;
  student.rows[1].hidden = !open;
  student.querySelector("button.more").ariaExpanded = String(open);
}

function show(hash) {
  const student = students.find((each) => hash === "#" + each.id);
  if (!student) return;
  search.value = result.value = "";
  filter();
  expand(student, true);
  student.scrollIntoView();
}

table.addEventListener("click", ({ target }) => {
  if (target.dataset.column) sortBy(target);
  if (target.matches("button.more")) expand(target.closest("tbody"), target.ariaExpanded !== "true");
});
search.addEventListener("input", filter);
result.addEventListener("change", filter);
// A second click on the same link changes no hash.
document.addEventListener("click", ({ target }) => show(target.getAttribute("href")));
addEventListener("hashchange", () => show(location.hash));
// After Back, the browser restores the two fields by itself, and later than this script runs.
addEventListener("pageshow", () => setTimeout(filter));
filter();
if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward") show(location.hash);
