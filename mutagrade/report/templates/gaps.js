const PAGE = 300; // laying out thousands of diffs would freeze the page
const search = document.getElementById("search");
const wanted = document.getElementById("status");
const more = document.getElementById("more");
const files = [...document.querySelectorAll(".file")].map((section) => ({
  section,
  mutants: [...section.querySelectorAll(".mutant")].map((row) => ({
    row,
    text: `${section.dataset.file} ${row.textContent}`.toLowerCase(),
  })),
}));
let limit = PAGE;

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const statuses = wanted.value.split(" ");
  let found = 0;
  for (const { section, mutants } of files) {
    const before = found;
    for (const { row, text } of mutants) {
      const fits = (!wanted.value || statuses.includes(row.dataset.status)) && words.every((word) => text.includes(word));
      if (fits) found += 1;
      row.hidden = !fits || found > limit;
    }
    section.hidden = found === before || before >= limit;
  }
  document.getElementById("shown").textContent = found > limit ? `${limit} of ${found} shown` : `${found} shown`;
  more.hidden = found <= limit;
}

function filterAnew() {
  limit = PAGE;
  filter();
}

search.addEventListener("input", filterAnew);
wanted.addEventListener("change", filterAnew);
more.addEventListener("click", () => {
  limit += PAGE;
  filter();
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".mutant a")) target.closest(".file").querySelector(".source").open = true;
});
filter();
