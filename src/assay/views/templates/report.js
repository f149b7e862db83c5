"use strict";
// The page computes no figure: it sorts, filters, and shows values that were worked out beforehand.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byText = new Intl.Collator(undefined, { numeric: true }).compare;

function sortKey(cell) {
  if (cell.dataset.v === undefined) return cell.textContent || null;
  const value = Number(cell.dataset.v.replace("inf", "Infinity"));
  return Number.isNaN(value) ? null : value;
}

function sortBy(header) {
  const table = header.closest("table");
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of all("th", table)) other.removeAttribute("aria-sort");
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = all("tbody tr", table).map((row) => [sortKey(row.cells[header.cellIndex]), row]);
  keyed.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null); // Undefined goes last either way.
    return sign * (typeof a === "number" && typeof b === "number" ? (a > b) - (a < b) : byText(a, b));
  });
  table.tBodies[0].append(...keyed.map(([, row]) => row));
}

function filter(sheet, text) {
  const wanted = text.trim().toLowerCase();
  for (const row of all("tbody tr", sheet)) {
    const words = [...row.cells].filter((cell) => cell.cellIndex === 0 || cell.dataset.v === undefined);
    row.hidden = !words.some((cell) => cell.textContent.toLowerCase().includes(wanted));
  }
}

for (const sheet of all(".sheet")) {
  for (const header of all("th", sheet)) header.addEventListener("click", () => sortBy(header));
  sheet.querySelector("input")?.addEventListener("input", (event) => filter(sheet, event.target.value));
}

const tip = document.getElementById("tip");

function explain(event) {
  const term = event.target.closest("[data-meaning]");
  document.querySelector("[aria-describedby]")?.removeAttribute("aria-describedby");
  tip.hidden = !term?.dataset.meaning;
  if (tip.hidden) return;
  term.setAttribute("aria-describedby", "tip");
  tip.textContent = term.dataset.meaning;
  tip.style.left = "0";
  const box = term.getBoundingClientRect();
  const fitsBelow = box.bottom + tip.offsetHeight + 12 < innerHeight;
  const left = Math.max(8, Math.min(box.left, document.body.clientWidth - tip.offsetWidth - 8));
  tip.style.left = `${left + scrollX}px`;
  tip.style.top = `${scrollY + (fitsBelow ? box.bottom + 6 : box.top - tip.offsetHeight - 6)}px`;
}

document.addEventListener("mouseover", explain);
document.addEventListener("focusin", explain);
document.addEventListener("keydown", (event) => event.key === "Escape" && (tip.hidden = true));

const slider = document.getElementById("slider");
if (slider) {
  const { texts, points } = JSON.parse(document.getElementById("stops").textContent);
  const show = () => {
    const stop = slider.valueAsNumber;
    slider.ariaValueText = texts.threshold[stop];
    for (const place of all("[data-shows]")) place.textContent = texts[place.dataset.shows][stop];
    for (const dot of all("[data-point]")) {
      const point = points[dot.dataset.point][stop];
      dot.hidden = !point;
      if (point) [dot.style.left, dot.style.bottom] = point.map((percent) => `${percent}%`);
    }
  };
  slider.addEventListener("input", show);
  show();
}
