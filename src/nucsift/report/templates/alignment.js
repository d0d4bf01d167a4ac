const WORD = 8;
const BAND = 48;

// The offset at which two sequences share the most words.
function diagonalOf(record, other) {
  const places = new Map(range(Math.max(record.length - WORD, 0)).map((site) => [record.substr(site, WORD), site]));
  const votes = new Map();
  let best = 0;
  for (let site = 0; site + WORD <= other.length; site++) {
    const word = other.substr(site, WORD);
    if (!places.has(word) || word.includes("N")) continue;
    const diagonal = site - places.get(word);
    votes.set(diagonal, (votes.get(diagonal) ?? 0) + 1);
    if (votes.get(diagonal) > (votes.get(best) ?? 0)) best = diagonal;
  }
  return best;
}

// The other's letter at each of the record's sites: "-" in a gap, and "N" where it has none.
// It is a banded alignment with free ends.
function lineUp(record, other) {
  const width = 2 * BAND + 1;
  const first = diagonalOf(record, other) - BAND;
  const scores = new Float32Array((record.length + 1) * width);
  const moves = new Uint8Array(scores.length);
  const steps = [0, width, width - 1, 1];
  let end = 0;
  for (let site = 1; site <= record.length; site++) {
    for (let band = 0; band < width; band++) {
      const [cell, place] = [site * width + band, site + first + band];
      if (place <= 0 || place > other.length) continue;
      const [ours, theirs] = [record[site - 1], other[place - 1]];
      const options = [
        scores[cell - width] + (ours === "N" || theirs === "N" ? 0 : ours === theirs ? 1 : -1),
        band + 1 < width ? scores[cell - width + 1] - (moves[cell - width + 1] === 2 ? 1.5 : 4) : -Infinity,
        band ? scores[cell - 1] - (moves[cell - 1] === 3 ? 1.5 : 4) : -Infinity,
      ];
      scores[cell] = Math.max(...options);
      moves[cell] = 1 + options.indexOf(Math.max(...options));
      if ((site === record.length || place === other.length) && scores[cell] > scores[end]) end = cell;
    }
  }
  const letters = Array(record.length).fill("N");
  for (let cell = end; moves[cell]; cell -= steps[moves[cell]]) {
    const site = Math.floor(cell / width) - 1;
    if (moves[cell] < 3) letters[site] = moves[cell] === 1 ? other[site + first + (cell % width)] : "-";
  }
  return letters;
}

const differ = (one, other) => one !== other && one !== "N" && other !== "N";

// The share of shared sites that differ, a gap of any length being one; NaN if few are shared.
function distance(one, other) {
  let [shared, different] = [0, 0];
  one.forEach((letter, site) => {
    const goesOn = [one, other].some((letters) => letters[site] === "-" && letters[site - 1] === "-");
    if (goesOn || letter === "N" || other[site] === "N") return;
    shared += 1;
    different += differ(letter, other[site]);
  });
  return shared >= 20 ? different / shared : NaN;
}

// Average linkage. Each node has its leaves, its height and its two children.
function clusterTree(distances) {
  let nodes = distances.map((_, leaf) => ({ leaves: [leaf], height: 0 }));
  while (nodes.length > 1) {
    let best = null;
    nodes.forEach((one, index) => {
      for (const other of nodes.slice(index + 1)) {
        const known = one.leaves.flatMap((a) => other.leaves.map((b) => distances[a][b])).filter(Number.isFinite);
        const mean = known.length ? known.reduce((sum, value) => sum + value) / known.length : 0.4;
        if (!best || mean / 2 < best.height) best = { height: mean / 2, children: [one, other] };
      }
    });
    const [one, other] = best.children.sort((a, b) => Math.min(...a.leaves) - Math.min(...b.leaves));
    nodes = nodes.filter((node) => node !== one && node !== other);
    nodes.push({ ...best, height: Math.max(best.height, one.height, other.height), leaves: [...one.leaves, ...other.leaves] });
  }
  return nodes[0];
}
