"""The coding benchmarks' labelled transcripts: DATA/transcripts/<split>/<species>.<class>.fa.gz."""

import argparse
from pathlib import Path

import numpy as np

from nucsift.coding.labelled import Labelled, read_labelled


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds transcripts/")
    return parser


def class_files(data: Path, split: str) -> tuple[list[Path], list[Path]]:
    folder = data / "transcripts" / split
    return sorted(folder.glob("*.coding.fa.gz")), sorted(folder.glob("*.noncoding.fa.gz"))


def read_split(data: Path, split: str) -> tuple[Labelled, np.ndarray]:
    """The transcripts, and the species of each."""
    labelled = read_labelled(*class_files(data, split), None, None)
    return labelled, np.array([name.split(".")[0] for name in labelled.source_names])[labelled.sources]
