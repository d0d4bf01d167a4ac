const GRADE_COLOURS = ["#7fb8d8", "#c4deed", "#f2f2f2", "#f7cfb0", "#e8924f"];

function transcriptPanels(evidence, row, cells) {
  if (cells.label === "unscored") return [];
  const { pro, contra } = reasons(evidence, row, cells);
  const list = (texts) => html("ul", {}, (texts.length ? texts : ["Nothing of note."]).map((text) => html("li", {}, text)));
  const key = "Orange reads like protein, and blue does not. Boxes are the likeliest ORFs; the bold one is in the table.";
  return [
    panel(`Its three frames${cells.strand === "-" ? ", on the reverse strand" : ""}`, [drawFrames(evidence, row, cells), html("p", { class: "quiet" }, key)], "wide"),
    panel("For coding", list(pro)),
    panel("Against", list(contra)),
  ];
}

function drawFrames(evidence, row, cells) {
  const [left, width, step, bins] = [60, 800, 26, evidence.bins ?? 0];
  const isReverse = cells.strand === "-";
  const x = (place) => left + (width * place) / cells.length;
  const box = (start, end, line, attributes) => svg("rect", { x: x(start), y: step * line + 3, width: x(end) - x(start), height: 18, ...attributes });
  const shapes = range(3).map((frame) => [
    svg("text", { x: 0, y: step * frame + 16 }, `Frame ${frame + 1}`),
    range(bins).map((bin) => {
      const grade = evidence.grades[(3 * row + frame) * bins + bin];
      return box((cells.length * bin) / bins, (cells.length * (bin + 1)) / bins, frame, { fill: GRADE_COLOURS[grade] });
    }),
  ]);
  const orf = (start, end, weight) => box(start, end, start % 3, { class: "orf", fill: "none", stroke: "#1c2630", "stroke-width": weight });
  const others = evidence.orfs?.[row] ?? [];
  for (let index = 0; others[index + 1]; index += 2) shapes.push(orf(others[index], others[index + 1], 0.7));
  if (cells.orf_start) {
    const [start, end] = [cells.orf_start - 1, cells.orf_end];
    shapes.push(isReverse ? orf(cells.length - end, cells.length - start, 3) : orf(start, end, 3));
  }
  const exons = evidence.exons?.[row] ?? [];
  let passed = 0;
  (isReverse ? exons.toReversed() : exons).forEach((length, number) => {
    shapes.push(box(passed, (passed += length), 3, { class: "exon", fill: number % 2 ? "#c5ccd3" : "#8a939c" }));
  });
  const bottom = step * (exons.length ? 4 : 3) + 12;
  return svg(
    "svg",
    { viewBox: `0 0 ${left + width + 4} ${bottom + 4}`, width: "100%", style: "min-width: 520px", role: "img", "aria-label": "ORFs and coding score by frame" },
    shapes,
    exons.length > 0 && svg("text", { x: 0, y: step * 3 + 16 }, "Exons"),
    svg("text", { x: left, y: bottom }, "1"),
    svg("text", { x: left + width, y: bottom, "text-anchor": "end" }, `${commas(cells.length)} nt`),
  );
}

// The main things that the model weighs, each by itself.
function reasons(evidence, row, cells) {
  const [pro, contra] = [[], []];
  const fact = (name) => evidence[name]?.[row];
  if (!cells.orf_start) return { pro, contra: ["It has no ORF."] };
  const codons = commas(Math.floor((cells.orf_end - cells.orf_start + 1) / 3));
  const byChance = (cells.length / 20) * Math.exp(-fact("chance") / 10);
  if (byChance < 0.05) pro.push(`An ORF of ${codons} codons hardly arises by chance.`);
  else if (byChance > 0.3) contra.push(`An ORF of ${codons} codons often arises by chance in so long a transcript.`);
  if (fact("codons") > 20) pro.push("Its codons are used as in known genes.");
  else if (fact("codons") < -10) contra.push("Its codons are not used as in known genes.");
  if (fact("start") > 5) pro.push("Its ATG lies in a good context for a start.");
  else if (fact("start") < -10) contra.push("Its ATG lies in a poor context for a start.");
  // By chance, the filters hold about a seventh of all peptides and a fifteenth of all words.
  const known = fact("knownPeptides") / (fact("peptides") + 10);
  if (known > 0.3) pro.push(`${fact("knownPeptides")} of ${fact("peptides")} sampled peptides are found in known proteins.`);
  else if (known < 0.2) contra.push("Its peptides are hardly found in known proteins.");
  if (fact("knownWords") / (fact("words") + 10) > 0.2) contra.push("Much of its sequence is found in known lncRNAs or their repeats.");
  if (cells.hit) pro.push(`Its ORF is like ${cells.hit}.`);
  if (cells.known_protein === "yes") pro.push("Its ORF is an annotated CDS.");
  if (cells.nmd === "yes") contra.push("Its stop lies far before the last junction, so it is probably degraded.");
  if (cells.biotype === "structural_rna") contra.push("It is like a known structural RNA.");
  return { pro, contra };
}
