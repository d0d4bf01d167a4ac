"""Gather the words of structural RNAs, report on held-out families, and write them into the package.

python training/structural_rnas.py DATA
"""

import argparse
import re
import zlib
from pathlib import Path

import numpy as np
from planted_sets import read_table

from nucsift.coding.catalogue import structural
from nucsift.coding.transcripts import without_tails
from nucsift.core.sequences import SequenceBatch
from nucsift.io.sources import read_batches
from nucsift.io.tensor_files import pack_shipped

CELLS = 1 << 17
RRNA_LIBRARIES = {"bacteria_16s": 60, "fish_12s": 100, "fish_16s": 40}
"""With the step between the records that are used. They stand for contaminants' and mitochondria's rRNAs."""
COMMON = 30
"""A word that is this often in the training lncRNAs is a repeat's, such as Alu's from 7SL."""


def words_of(batch):
    hashes = np.empty(len(batch.codes), np.uint64)
    return hashes[: structural.list_words(batch.codes, hashes)]


def filter_of(rnas, common):
    words = np.setdiff1d(np.concatenate([words_of(rnas), words_of(rnas.reverse_complement())]), common)
    structural.add_words(words, cells := np.zeros(CELLS, np.uint64))
    return cells


def is_held_out(batch):
    genes = (re.search(r"gene=(\S+)", header)[1] for header in batch.headers)
    return np.array([zlib.crc32(gene.encode()) % 5 == 0 for gene in genes])


def common_words(batches):
    words, counts = np.unique(np.concatenate(list(map(words_of, batches))), return_counts=True)
    return words[counts >= COMMON]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds transcripts/ and barcodes/")
    data = parser.parse_args().data
    paths = sorted((data / "transcripts" / "train").glob("*.noncoding.fa.gz"))
    sets = {path.name.split(".")[0]: SequenceBatch.concatenate(read_batches(path)) for path in paths}
    rnas = sets.pop("housekeeping")
    genes = [
        record["sequence"].replace("-", "")
        for name, step in RRNA_LIBRARIES.items()
        for record in read_table(data / "barcodes" / "libraries" / f"{name}.tsv.gz")[::step]
    ]
    genes = [gene for gene in genes if len(gene) < 1700]  # Longer ones reach into protein genes.
    extra = SequenceBatch.from_strings([""] * len(genes), genes)
    common = common_words([batch.take(np.flatnonzero(~is_held_out(batch))) for batch in sets.values()])
    cells = filter_of(
        SequenceBatch.concatenate([rnas.take(np.flatnonzero(~is_held_out(rnas))), extra]), common
    )
    kinds = np.array([(re.findall(r"type=(\S+)", header) or ["other"])[0] for header in rnas.headers])
    tests = {name: batch.take(np.flatnonzero(is_held_out(batch))) for name, batch in sets.items()}
    for kind in np.unique(kinds):
        tests[kind] = rnas.take(np.flatnonzero(is_held_out(rnas) & (kinds == kind) & (rnas.lengths >= 200)))
    for name, batch in tests.items():
        if len(batch):
            print(f"{name}: {structural.are_structural(without_tails(batch), cells).sum()} of {len(batch)}")
    cells = filter_of(SequenceBatch.concatenate([rnas, extra]), common_words(sets.values()))
    structural.PATH.write_bytes(pack_shipped({"words": cells}, {}))


if __name__ == "__main__":
    main()
