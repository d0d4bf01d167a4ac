"""Second proteins, earlier ORFs and structural RNAs, on held-out transcripts."""

import io
import re

import numpy as np
from timing import print_table
from transcript_data import parser_for

from nucsift import classify_transcripts
from nucsift.coding.calls import SURE_LOG_ODDS
from nucsift.core.sequences import SequenceBatch
from nucsift.io.sources import read_batches

PLAIN = {"code": 1, "reads": "accurate"}


def proteins(sequences, strand):
    records = {str(number): sequence for number, sequence in enumerate(sequences)}
    classify_transcripts(records, proteins=(file := io.BytesIO()), strand=strand, **PLAIN)
    entries = (entry.partition(b"\n") for entry in file.getvalue().split(b">")[1:])
    return [(title.split()[0], protein.replace(b"\n", b"")) for title, _, protein in entries]


def row(folder, name):
    batch = SequenceBatch.concatenate(read_batches(folder / f"{name}.coding.fa.gz"))
    mrnas = [batch.sequence(row) for row in range(len(batch) // 2 * 2)]
    apart = proteins(mrnas, "both")
    turned = batch.reverse_complement()
    fused = proteins([mrnas[row] + turned.sequence(row + 1) for row in range(0, len(mrnas), 2)], "both")
    wanted = {protein[-100:] for title, protein in apart if b".p" not in title and len(protein) >= 100}
    starts = (re.search(r"cds=(\d+)", header) for header in batch.headers)
    leaders = {str(row): batch.sequence(row)[: int(cds[1]) - 1] for row, cds in enumerate(starts) if cds}
    calls = classify_transcripts(leaders or {"none": "A"}, strand="forward", **PLAIN)
    is_early = (calls["probability"] > 1 / (1 + np.exp(-SURE_LOG_ODDS))) & (
        np.array(calls["orf_type"]) == "complete"
    )
    biotypes = classify_transcripts(folder / f"{name}.noncoding.fa.gz")["biotype"]
    return (
        name,
        f"{len(wanted & {protein[-100:] for _, protein in fused}) / len(wanted):.1%}",
        f"{sum(b'.p' in title for title, _ in apart) / len(mrnas):.1%}",
        f"{is_early.mean():.1%}" if leaders else "",
        f"{biotypes.count('structural_rna') / len(biotypes):.1%}",
    )


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    folder = options.data / "transcripts" / options.split
    print_table(
        [
            "Set",
            "Found in joined pairs",
            "mRNAs with a second",
            "With an earlier ORF",
            "lncRNAs called structural",
        ],
        (row(folder, name) for name in ("human", "mouse", "arabidopsis", "fly")),
    )
    biotypes = classify_transcripts(folder / "housekeeping.noncoding.fa.gz")["biotype"]
    print(f"Structural RNAs known: {biotypes.count('structural_rna')} of {len(biotypes)}")


if __name__ == "__main__":
    main()
