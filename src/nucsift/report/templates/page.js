"use strict";

const cellsOf = (row) => Array.from(row.cells, (cell) => cell.textContent);
const isNumber = (text) => /^-?\d+(\.\d+)?(e[-+]?\d+)?$/.test(text);

// A spreadsheet runs a cell that starts like a formula, even in quotes; an apostrophe keeps it text.
function csvCell(text) {
  const safe = /^\s*[=+\-@]/.test(text) && text.length > 1 && !isNumber(text) ? `'${text}` : text;
  return `"${safe.replaceAll('"', '""')}"`;
}

function compare(first, second) {
  return isNumber(first) && isNumber(second) ? first - second : first.localeCompare(second, "en", { numeric: true });
}

for (const section of document.querySelectorAll(".listing:has(table)")) {
  const table = section.querySelector("table");
  const rows = Array.from(table.tBodies[0].rows, (element) => ({ element, cells: cellsOf(element) }));

  section.querySelector("input").addEventListener("input", (event) => {
    const wanted = event.target.value.toLowerCase();
    for (const row of rows) row.element.hidden = !row.cells.join("\t").toLowerCase().includes(wanted);
    section.querySelector("output").value = rows.filter((row) => !row.element.hidden).length.toLocaleString("en");
  });

  table.querySelectorAll("th").forEach((header, column, headers) => {
    header.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort((a, b) => !a.cells[column] - !b.cells[column] || sign * compare(a.cells[column], b.cells[column]));
      table.tBodies[0].append(...rows.map((row) => row.element));
    });
  });

  section.querySelector(".tools button").addEventListener("click", () => {
    const shown = [cellsOf(table.rows[0]), ...rows.filter((row) => !row.element.hidden).map((row) => row.cells)];
    const text = shown.map((cells) => cells.map(csvCell).join(",") + "\r\n").join("");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    link.download = "nucsift.csv";
    link.click();
  });
}

// The lower line shows only where the neighbour differs.
function drawPair(block) {
  const { first, second } = block.dataset;
  for (let start = 0; start < first.length; start += 140) {
    block.append(first.slice(start, start + 140), "\n");
    for (let place = start; place < Math.min(start + 140, first.length); place++) {
      const letter = second[place];
      const differs = letter !== first[place] && "ACGT".includes(letter) && "ACGT".includes(first[place]);
      block.append(differs ? Object.assign(document.createElement("mark"), { textContent: letter }) : letter === first[place] ? "·" : letter);
    }
    block.append("\n\n");
  }
}

for (const details of document.querySelectorAll(".pairs details")) {
  const block = details.querySelector("pre");
  const drawOnce = () => details.open && !block.hasChildNodes() && drawPair(block);
  details.addEventListener("toggle", drawOnce);
  drawOnce();
}
