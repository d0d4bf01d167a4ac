"""Fuzz one of the transcript readers with atheris: `python fuzz_transcripts.py TARGET -max_total_time=120`.

Kernels run with bounds checks on. Any exception but a NucsiftError is a finding.
"""

import contextlib
import json
import logging
import os
import sys
import tempfile
from pathlib import Path

import atheris

os.environ["NUMBA_BOUNDSCHECK"] = "1"
# Kernels must be imported first: numba cannot compile instrumented code.
import nucsift.coding.calls
import nucsift.coding.default_model
import nucsift.coding.paper_model
import nucsift.coding.protein
import nucsift.io.fastx  # noqa: F401
from nucsift import NucsiftError
from nucsift.cli.main import main as run_command
from nucsift.coding import model_file
from nucsift.io import annotations, peer_calls, sequences

EXAMPLES = Path(__file__).parents[1] / "examples"


def command(*arguments):
    run_command(["coding", *map(str, arguments), "--quiet", "--threads=1", f"--output={os.devnull}"])


def model(path):
    """The data replaces our part of a real model's header, and is also tried as a whole file."""
    data = path.read_bytes()
    with contextlib.suppress(NucsiftError):
        model_file.load_model(path)
    whole = model_file.serialise(model_file.load_model("csn-paper"))
    size = int.from_bytes(whole[:8], "little")
    header = json.dumps(
        json.loads(whole[8 : 8 + size]) | {"__metadata__": {"nucsift": data.decode("latin-1")}}
    ).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + whole[8 + size :])
    model_file.load_model(path)


def seeds(target):
    loaded = model_file.load_model("csn-paper")
    return {
        "sequences": [(EXAMPLES / "transcripts.fasta").read_bytes()[:1500], b"@a\nATGGCCTAA\n+\nIIIIIIIII\n"],
        "annotations": [
            (EXAMPLES / "annotation.gtf").read_bytes()[:700],
            b"chr1\tx\tmRNA\t1\t900\t.\t-\t.\tID=t;Parent=g\nchr1\tx\texon\t1\t900\t.\t-\t.\tParent=t\n",
            b"chr1\t200\t1400\tt\t0\t+\t2\t2\t0\t2\t300,500,\t0,700,\n",
        ],
        "calls": [
            b"#ID\tcoding_probability\tlabel\na\t0.9\tcoding\n",
            b"ID,ORF_frame,Coding_prob\na_ORF_1,1,1e-3\n",
        ],
        "model": [json.dumps({"format_version": 1, **loaded.identity, "provenance": {}}).encode()],
    }[target]


TARGETS = {
    "sequences": lambda path: command(path, "--strand=both", "--format=cpc2", f"--proteins={os.devnull}"),
    "annotations": lambda path: command(
        path, "--genome", EXAMPLES / "genome.fasta", f"--gtf={os.devnull}", "--format=cpat"
    ),
    "calls": peer_calls.read_calls,
    "model": model,
}


def main():
    target = sys.argv.pop(1)
    logging.disable()
    for module in (annotations, model_file, peer_calls, sequences):
        for owner in (module, *(value for value in vars(module).values() if isinstance(value, type))):
            for value in vars(owner).values():
                if type(value) is type(main) and value.__module__ == module.__name__:
                    atheris.instrument_func(value)
    with tempfile.TemporaryDirectory() as folder:
        corpus, path = Path(folder, "corpus"), Path(folder, "input")
        corpus.mkdir()
        for number, seed in enumerate(seeds(target)):
            (corpus / str(number)).write_bytes(seed)

        def try_one(data):
            path.write_bytes(data)
            with (
                contextlib.suppress(NucsiftError),
                Path(os.devnull).open("w", errors="replace") as sink,
                contextlib.redirect_stderr(sink),
            ):
                TARGETS[target](path)

        atheris.Setup([*sys.argv, str(corpus)], try_one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
