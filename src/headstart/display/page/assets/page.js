// Sorting tables, and drawing and saving the charts of charts.js.
"use strict";

const SAVED_WIDTH = 640, LEAST_WIDTH = 260;

function button(text, onClick) {
  const made = Object.assign(document.createElement("button"), { textContent: text, dir: "auto" });
  made.addEventListener("click", onClick);
  return made;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const numeric = heading.classList.contains("number");
  const compare = numeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const key = ({ cells }) => {
    const cell = cells[heading.cellIndex];
    return numeric ? cell.dataset.value : cell.textContent;
  };
  // Empty cells go last in either direction.
  const order = (a, b) => (a === "" || b === "" ? (a === "") - (b === "") : sign * compare(a, b));
  body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
}

// Drawn afresh, so that the file is the same from a phone as from a desktop.
function save(data, name) {
  const svg = drawChart(data, SAVED_WIDTH, { hover: false });
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: `${name}.svg` }).click();
}

for (const heading of document.querySelectorAll("th")) {
  heading.replaceChildren(button(heading.textContent, () => sortBy(heading)));
}

for (const figure of document.querySelectorAll("figure")) {
  const data = JSON.parse(figure.querySelector("script").textContent);
  const frame = figure.querySelector(".chart");
  let width;
  const redraw = () => {
    if (width === frame.clientWidth) return;
    width = frame.clientWidth;
    frame.replaceChildren(drawChart(data, Math.max(width, LEAST_WIDTH), { hover: true }));
  };
  redraw();
  addEventListener("resize", redraw);
  const saver = button("Save as SVG", () => save(data, figure.dataset.file));
  saver.className = "save";
  figure.querySelector("figcaption").append(saver);
}
