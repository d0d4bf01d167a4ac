// Text enters the page only as text nodes and attribute values, so it never becomes markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== null && child !== false));
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (text, onclick) => html("button", { type: "button", onclick }, text);
const panel = (title, content, kind = "") => html("div", { class: kind }, html("h3", {}, title), content);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const commas = (count) => count.toLocaleString("en");
const cellText = (value) => (typeof value === "number" && value % 1 ? String(+value.toPrecision(6)) : String(value ?? ""));

function download(name, parts, type) {
  html("a", { href: URL.createObjectURL(new Blob(parts, { type })), download: name }).click();
}

// A spreadsheet runs a cell that starts like a formula, even in quotes; an apostrophe keeps it text.
function downloadCsv(name, rows) {
  const cell = (value) => {
    const text = cellText(value);
    const isFormula = typeof value === "string" && text.length > 1 && /^\s*[=+\-@]/.test(text);
    return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
  };
  download(name, ["\ufeff", ...rows.map((cells) => cells.map(cell).join(",") + "\r\n")], "text/csv");
}

const fromBase64 = (text) => Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

for (const section of document.querySelectorAll(".plot")) {
  const name = section.querySelector("h2").textContent.toLowerCase().replace(/\W+/g, "-");
  const picture = section.querySelector("img").src.split(",")[1];
  section.querySelector(".save").addEventListener("click", () => download(`${name}.svg`, [fromBase64(picture)], "image/svg+xml"));
}
