const PANELS = { barcode: barcodePanels, transcript: transcriptPanels };
const collator = new Intl.Collator("en", { numeric: true });
const plain = (text) => text.toLowerCase().replaceAll("_", " ").trim();

class Listing {
  constructor(section, data) {
    Object.assign(this, data, { section, columns: new Map(data.columns) });
    this.order = range(data.columns[0][1].length);
    this.pageSize = this.members ? 8 : 25;
  }

  draw(decisions) {
    this.decisions = decisions;
    const oninput = () => this.filter();
    this.search = html("input", { type: "search", placeholder: "Search", "aria-label": "Search by words", oninput });
    this.menus = this.filters.map((name) => this.menu(name, oninput)).filter(({ values }) => values.length);
    this.taxon = html("input", { type: "search", class: "taxon", placeholder: "Taxon", "aria-label": "Taxon", oninput });
    this.status = html("output", { class: "status" });
    this.body = html("tbody");
    this.previous = button("Previous", () => this.show(this.first - this.pageSize));
    this.next = button("Next", () => this.show(this.first + this.pageSize));
    const headers = this.shown.map((name) => html("th", { scope: "col" }, button(name.replaceAll("_", " "), (event) => this.sort(name, event.target.parentNode))));
    const labels = this.menus.map(({ name, select }) => html("label", {}, `${name.replaceAll("_", " ")} `, select));
    this.section.append(
      html("div", { class: "tools" }, this.search, this.ranks.length > 0 && this.taxon, labels),
      html("table", { class: "rows" }, html("thead", {}, html("tr", {}, headers, this.decides && html("th", {}, "decision"))), this.body),
      html("div", { class: "tools" }, this.previous, this.next, this.status, button("Export these rows", () => this.export()), this.decides && !this.members && decisions.tools()),
    );
    this.filter();
  }

  menu(name, oninput) {
    const split = (cell) => (cell ? (name === "flags" ? cell.split(",") : [cell]) : []);
    const values = [...new Set([...new Set(this.columns.get(name))].flatMap(split))].sort();
    const select = html("select", { name, oninput }, html("option", { value: "" }, "any"), values.map((value) => html("option", { value }, value)));
    return { name, values, select, has: (row, value) => split(this.columns.get(name)[row]).includes(value) };
  }

  // A word that is a menu's value means just that value. Any other must start a word of the row.
  wordTest(word) {
    const meant = this.menus.flatMap((menu) => menu.values.filter((value) => plain(value) === plain(word)).map((value) => [menu, value]));
    if (meant.length) return (row) => meant.some(([menu, value]) => menu.has(row, value));
    const texts = [...this.columns.values()].filter((cells) => typeof cells.find((cell) => cell !== null) === "string");
    this.texts ??= range(this.order.length).map((row) => plain(texts.map((cells) => cells[row] ?? "").join("\t")));
    const pattern = new RegExp(`(?<![\\p{L}\\p{N}])${plain(word).replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}`, "u");
    return (row) => pattern.test(this.texts[row]) || this.texts[row].split("\t", 1)[0].includes(plain(word));
  }

  filter() {
    const tests = this.search.value.split(/\s+/).filter(Boolean).map((word) => this.wordTest(word));
    for (const { select, has } of this.menus) if (select.value) tests.push((row) => has(row, select.value));
    const taxon = plain(this.taxon.value);
    const ranks = this.ranks.map((rank) => this.columns.get(rank));
    if (taxon) {
      const names = [...new Set(ranks.flat())].filter((name) => name && plain(name).startsWith(taxon));
      const exact = names.filter((name) => plain(name) === taxon);
      const wanted = new Set(exact.length ? exact : names);
      tests.push((row) => ranks.some((cells) => wanted.has(cells[row])));
    }
    this.rows = this.order.filter((row) => tests.every((test) => test(row)));
    this.show(0);
  }

  sort(name, header) {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const cells = this.columns.get(name);
    const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
    this.order.sort((a, b) => (cells[a] === null) - (cells[b] === null) || sign * compare(cells[a], cells[b]));
    this.filter();
  }

  show(first) {
    const rows = this.rows.slice(first, first + this.pageSize);
    this.first = first;
    this.body.replaceChildren(...rows.map((row) => this.line(row)));
    [this.previous.disabled, this.next.disabled] = [first === 0, first + this.pageSize >= this.rows.length];
    this.status.value = rows.length ? `${commas(first + 1)} to ${commas(first + rows.length)} of ${commas(this.rows.length)} rows` : "No rows";
  }

  line(row) {
    const texts = this.shown.map((name) => cellText(this.columns.get(name)[row]));
    const onclick = (event) => (this.members ? this.decisions.records.showOnly(this.members[row], texts.slice(0, 2).join(" and ")) : this.toggle(row, event.target));
    const opener = (this.evidence || this.members) && html("button", { type: "button", class: "open", ...(this.evidence ? { "aria-expanded": false } : {}), onclick }, texts[0]);
    const cells = this.shown.map((name, place) => html("td", { "data-name": name }, (!place && opener) || texts[place] || null));
    return html("tr", {}, cells, this.decides && html("td", {}, this.decisions.menu(this.members?.[row] ?? [row], texts[0])));
  }

  showOnly(rows, title) {
    this.rows = rows;
    this.show(0);
    this.status.append(` of ${title} `, button("Show all", () => this.filter()));
    this.body.querySelector("button").focus();
  }

  toggle(row, opener) {
    const [line, wasOpen] = [opener.closest("tr"), opener.getAttribute("aria-expanded") === "true"];
    opener.setAttribute("aria-expanded", !wasOpen);
    if (wasOpen) return line.nextSibling.remove();
    const cells = Object.fromEntries([...this.columns].map(([name, values]) => [name, values[row]]));
    const others = Object.entries(cells).filter(([name, value]) => value !== null && !this.shown.includes(name) && !this.ranks.includes(name));
    const list = html("dl", {}, others.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, cellText(value)))));
    const panels = html("div", { class: "panels" }, PANELS[this.evidence.kind](this.evidence, row, cells), others.length > 0 && panel("Its other columns", list, "wide"));
    line.after(html("tr", { class: "evidence" }, html("td", { colspan: line.children.length }, panels)));
  }

  export() {
    const columns = [...this.columns.values()];
    downloadCsv("nucsift.csv", [[...this.columns.keys()], ...this.rows.map((row) => columns.map((cells) => cells[row]))]);
  }
}

async function unpack(script) {
  const bytes = new Blob([fromBase64(script.textContent)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Listing(script.parentNode, await new Response(bytes).json());
}

Promise.all([...document.querySelectorAll(".listing script")].map(unpack)).then((listings) => {
  const decisions = listings.at(-1)?.decides && new Decisions(listings.at(-1));
  for (const listing of listings) listing.draw(decisions);
  document.body.dataset.ready = performance.now();
});
