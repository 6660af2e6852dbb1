const table = document.getElementById("students");
const search = document.getElementById("search");
const result = document.getElementById("result");
const students = [...table.tBodies];

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const student of students) {
    const text = `${student.dataset.student} ${student.dataset.note}`.toLowerCase();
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

function showLinkedStudent() {
  const student = students.find((each) => location.hash === "#" + each.id);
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
addEventListener("hashchange", showLinkedStudent);
filter();
showLinkedStudent();
