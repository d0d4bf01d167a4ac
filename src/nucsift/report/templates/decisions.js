// The curator's marks, by row of the table of records.
class Decisions {
  constructor(records) {
    this.records = records;
    this.marks = new Map();
    this.views = [];
    const [actions, names] = [records.columns.get("decision") ?? [], records.columns.get("renamed_to") ?? []];
    actions.forEach((action, row) => action && this.marks.set(row, { action, name: names[row] ?? "" }));
    this.count = html("output", { class: "marked" });
    this.update();
    addEventListener("beforeunload", (event) => this.isUnsaved && event.preventDefault());
  }

  tools() {
    return [button("Export decisions", () => this.export()), this.count];
  }

  // A menu for some rows, which shows a mark only if they all have it.
  menu(rows, title) {
    const shared = (key) => {
      const values = new Set(rows.map((row) => this.marks.get(row)?.[key] ?? ""));
      return values.size === 1 ? [...values][0] : "";
    };
    const suggestion = this.records.columns.get("suggested_lineage")?.[rows[0]]?.split(";").at(-1);
    const select = html("select", { "aria-label": `Decision on ${title}` }, ["", "keep", "drop", "rename"].map((text) => html("option", {}, text)));
    const name = html("input", { "aria-label": `New name for ${title}`, placeholder: suggestion ?? "New name", size: 18 });
    const menu = html("div", {}, select, " ", name);
    const show = () => {
      [select.value, name.value] = [shared("action"), shared("name")];
      name.hidden = select.value !== "rename";
    };
    menu.addEventListener("change", () => {
      for (const row of rows) {
        if (select.value) this.marks.set(row, { action: select.value, name: select.value === "rename" ? name.value.trim() : "" });
        else this.marks.delete(row);
      }
      this.isUnsaved = true;
      this.update();
    });
    show();
    this.views.push({ menu, show });
    return menu;
  }

  update() {
    this.views = this.views.filter(({ menu }) => menu.isConnected);
    for (const { show } of this.views) show();
    this.count.value = `${commas(this.marks.size)} marked`;
  }

  export() {
    const cell = (name, row) => this.records.columns.get(name)?.[row];
    const rows = [...this.marks].map(([row, { action, name }]) => {
      const newName = action === "rename" ? name || cell("suggested_lineage", row) : "";
      return [cell("id", row), cell("marker", row), action, newName];
    });
    downloadCsv("decisions.csv", [["id", "marker", "decision", "name"], ...rows]);
    this.isUnsaved = false;
  }
}
