const MOST_SITES = 90;

function barcodePanels(evidence, row, cells) {
  const own = evidence.own[row];
  const names = evidence.ranks.map((rank) => cells[rank]);
  const lineage = names.some(Boolean) && panel("Lineage", html("p", {}, names.filter(Boolean).join(" › ")), "wide");
  const entries = own < 0 ? [] : [...new Set([own, ...evidence.near[own]])].filter((entry) => entry >= 0);
  if (entries.length < 2) return [lineage, panel("Neighbours", html("p", {}, "This page holds none for it."), "wide")];

  const sequence = (entry) => evidence.letters.slice(evidence.offsets[entry], evidence.offsets[entry + 1]);
  const depth = evidence.ranks.indexOf(cells.rank);
  const members = entries.map((entry, index) => {
    const path = index ? evidence.lineages[entry] : names;
    const name = path.findLast(Boolean) ?? "";
    return {
      id: index ? evidence.ids[entry] : cells.id,
      name,
      taxon: (depth < 0 ? name : path[depth]) || "unnamed",
      copies: evidence.copies[entry],
      letters: index ? lineUp(sequence(own), sequence(entry)) : [...sequence(own)],
    };
  });
  const distances = members.map((one) => members.map((other) => distance(one.letters, other.letters)));
  const tree = clusterTree(distances);
  return [
    lineage,
    panel("Among its neighbours", drawTree(tree, members, distances[0])),
    panel("Distances among these", distanceTable(members, distances)),
    sitePanel(tree.leaves.map((leaf) => members[leaf])),
  ];
}

function drawTree(tree, members, fromOwn) {
  const [width, step] = [150, 19];
  const x = (node) => 6 + width * (1 - node.height / (tree.height || 1));
  const y = (node) => (node.children ? (y(node.children[0]) + y(node.children[1])) / 2 : step * (tree.leaves.indexOf(node.leaves[0]) + 0.6));
  const branches = (node) => (node.children ?? []).map((child) => `M${x(node)} ${y(node)}V${y(child)}H${x(child)}` + branches(child)).join("");
  const labels = members.map(({ id, name, copies }, leaf) => {
    const apart = leaf ? (Number.isFinite(fromOwn[leaf]) ? percent(fromOwn[leaf]) : "") : "this record";
    return [`${name} ${id}`.slice(0, 70), copies > 1 && `${commas(copies)} records`, apart].filter(Boolean).join(" · ");
  });
  const colour = (leaf) => (members[leaf].taxon === members[0].taxon ? "#005b8f" : "#a84700");
  const bottom = step * members.length + 8;
  return svg(
    "svg",
    { width: width + 20 + 7.4 * Math.max(...labels.map((text) => text.length)), height: bottom + 18, role: "img", "aria-label": labels.join("; ") },
    svg("path", { d: `${branches(tree)}M6 ${bottom}h${width}`, fill: "none", stroke: "#55616c" }),
    svg("text", { x: 6, y: bottom + 14, fill: "#55616c" }, percent(tree.height)),
    tree.leaves.map((leaf, place) =>
      svg("text", { x: width + 12, y: step * (place + 0.6) + 4, fill: colour(leaf), class: leaf ? "" : "own" }, labels[leaf]),
    ),
  );
}

function distanceTable(members, distances) {
  const others = range(members.length).slice(1);
  const taxa = [...new Set(others.map((leaf) => members[leaf].taxon))];
  const of = (taxon) => others.filter((leaf) => members[leaf].taxon === taxon);
  const span = (ones, twos) => {
    const values = ones.flatMap((a) => twos.filter((b) => a !== b).map((b) => distances[a][b])).filter(Number.isFinite);
    return values.length ? [...new Set([Math.min(...values), Math.max(...values)].map(percent))].join(" to ") : "";
  };
  const rival = taxa.find((taxon) => taxon !== members[0].taxon);
  const hasOwn = rival && taxa.includes(members[0].taxon);
  const header = ["Taxon", "To this record", "Within it", ...(hasOwn ? [`To ${members[0].taxon}`] : [])];
  const rows = taxa.map((taxon) => [
    taxon,
    span([0], of(taxon)),
    span(of(taxon), of(taxon)),
    ...(hasOwn ? [taxon === members[0].taxon ? "" : span(of(taxon), of(members[0].taxon))] : []),
  ]);
  const line = (tag, texts) => html("tr", {}, texts.map((text) => html(tag, {}, text)));
  return html("table", { class: "distances" }, line("th", header), rows.map((texts) => line("td", texts)));
}

// The tree puts the record itself first.
function sitePanel(members) {
  const own = members[0].letters;
  const all = range(own.length).filter((site) => members.some(({ letters }) => differ(letters[site], own[site])));
  const sites = all.slice(0, MOST_SITES);
  const letter = (letters, site) =>
    letters === own ? own[site] : differ(letters[site], own[site]) ? html("mark", {}, letters[site]) : letters[site] === "N" ? "" : "·";
  const table = html(
    "table",
    { class: "sites" },
    html("thead", {}, html("tr", {}, html("td"), sites.map((site) => html("th", {}, site + 1)))),
    html("tbody", {}, members.map(({ id, name, letters }) =>
      html("tr", {}, html("th", {}, `${name} ${id}`.slice(0, 50)), sites.map((site) => html("td", {}, letter(letters, site)))),
    )),
  );
  const title = `Sites that differ: ${all.length > sites.length ? `the first ${sites.length} of ` : ""}${commas(all.length)}`;
  return panel(title, sites.length ? table : null, "wide");
}
