"""Fuzz one reader with atheris: `python fuzz/fuzz.py TARGET -max_total_time=120`.

Kernels run with bounds checks on. Any exception but a NucsiftError is a finding.
"""

import contextlib
import functools
import importlib
import io
import json
import logging
import os
import sys
import tempfile
import zipfile
from pathlib import Path

import atheris
import numpy as np
import openpyxl
import safetensors.numpy

os.environ["NUMBA_BOUNDSCHECK"] = "1"
from nucsift import NucsiftError, identify_barcodes, load_reference, save_reference
from nucsift.barcodes.decisions import read_decisions
from nucsift.barcodes.identify import reference_file
from nucsift.cli.main import main as run_command
from nucsift.coding import model_file
from nucsift.io import peer_calls
from nucsift.io.counts import read_counts
from nucsift.io.library.read import read_library
from nucsift.io.library.species_lists import read_species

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


def library(path):
    for options in ({}, {"marker": "COI"}, {"ranks": "a,b,genus"}):
        with contextlib.suppress(NucsiftError):
            read_library(path, **options)
    read_library({"a": "ACGT"}, taxonomy=path)


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


@functools.cache
def blank_workbook():
    book = openpyxl.Workbook()
    book.active.append(["id", "genus", "sequence"])
    book.active.append([1, "Gadus", "ACGT"])
    book.save(data := io.BytesIO())
    with zipfile.ZipFile(data) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def workbook(path):
    """The data is the sheet of a real workbook."""
    path.write_bytes(zipped(blank_workbook() | {"xl/worksheets/sheet1.xml": path.read_bytes()}))
    read_library(path)


def study(path):
    """The data is a table of counts, a list of species and a table of decisions."""
    with contextlib.suppress(NucsiftError):
        read_counts(path).of(["a", "b"], ["ACGT", "ACGA"])
    with contextlib.suppress(NucsiftError):
        read_species(path, ["Gadus morhua"])
    read_decisions(path, read_library({"a": "ACGT"}, taxonomy={"a": "g__Gadus;s__morhua"}))


def taxdump(path):
    """The data is the three files, split at `%`."""
    for name, text in zip(
        ("names", "nodes", "merged"), [*path.read_bytes().split(b"%"), b"", b""], strict=False
    ):
        path.with_name(f"{name}.dmp").write_bytes(text)
    read_library(
        {"id": ["a"], "species": ["Gadus morhua"], "taxid": ["9"], "sequence": ["ACGT"]}, taxdump=path.parent
    )


@functools.cache
def saved_arrays(path):
    save_reference(load_reference(EXAMPLES / "library.tsv"), path)
    return safetensors.numpy.load(path.read_bytes())


def reference(path):
    """The data changes bytes of a real reference, whose checksum is then mended, and the result is used."""
    choices, arrays = atheris.FuzzedDataProvider(path.read_bytes()), dict(saved_arrays(path))
    del arrays["nucsift_reference"]
    for _ in range(choices.ConsumeIntInRange(1, 3)):
        name = choices.PickValueInList(sorted(arrays))
        arrays[name] = arrays[name].copy()
        raw = arrays[name].reshape(-1).view(np.uint8)
        raw[choices.ConsumeIntInRange(0, len(raw) - 1)] = choices.ConsumeIntInRange(0, 255)
    arrays["nucsift_reference"] = reference_file.stamp(arrays)
    loaded = reference_file.read_reference(safetensors.numpy.save(arrays), "fuzzed")
    identify_barcodes(EXAMPLES / "queries.fasta", loaded, threads=1)


def seeds(target):
    loaded = model_file.load_model("csn-paper")
    return {
        "sequences": [(EXAMPLES / "transcripts.fasta").read_bytes()[:1500], b"@a\nATGGCCTAA\n+\nIIIIIIIII\n"],
        "annotations": [
            (EXAMPLES / "annotation.gtf").read_bytes()[:700],
            b"chr1\tx\tmRNA\t1\t900\t.\t-\t.\tID=t;Parent=g\nchr1\tx\texon\t1\t900\t.\t-\t.\tParent=t\n",
            b"chr1\tx\tregion\t1\t900\t.\t+\t.\tID=r;Is_circular=true\n"
            b"chr1\tx\tCDS\t800\t990\t.\t-\t.\tID=%41;part=1\n",
            b"chr1\t200\t1400\tt\t0\t+\t2\t2\t0\t2\t300,500,\t0,700,\n",
        ],
        "hits": [
            b"mrna1\tP1\t90\t50\t0\t0\t300\t151\t1\t50\t1e-20\t99\n",
            b"mrna1 - 9 PF - 9" + b" 1e-9" * 9 + b" 5" * 7,
        ],
        "calls": [
            b"#ID\tcoding_probability\tlabel\na\t0.9\tcoding\n",
            b"ID,ORF_frame,Coding_prob\na_ORF_1,1,1e-3\n",
        ],
        "model": [json.dumps({"format_version": 1, **loaded.identity, "provenance": {}}).encode()],
        "library": [
            (EXAMPLES / "library.tsv").read_bytes()[:1600],
            b">a;tax=f:Gadidae,g:Gadus,s:Gadus_morhua;\nACGT\n",
            b">AB1-20|Gadus morhua|COI-5P|AB000001\nACGT\n",
            b">x|JQ000001|SH000001.06FU|reps|k__Fungi;g__Lachnum\nACGT\n>b Bacteria;Firmicutes;\nACGU\n",
            b">a\troot_1;Eukaryota_2759;Gadidae_8045;Gadus_8048;Gadus morhua_8049\nACGT\n",
            b'>a {"taxid":"taxon:8049 [Gadus morhua]@species"}\nACGT\n>b genus_name=Gadus; taxid=1;\nAC\n',
            b">A1-20|COI-5P|x|Animalia,Chordata,,,Gadidae,,,Gadus,Gadus morhua,\nAC\n"
            b">A2-20|BOLD:AAA0001\nAC\n",
            b"ID   A1; SV 1; linear; DNA; STD; VRT; 8 BP.\nOS   Gadus morhua\nOC   Eukaryota; Gadidae.\n"
            b'FT   CDS             join(7..8,1..2)\nFT                   /gene="COI"\n'
            b"SQ   Sequence 8 BP;\n     acgtacgt       8\n//\n",
            "id\tgenus\tsequence\na\tGadus\tACGT\n".encode("utf-16"),
            zipped({"library.csv": "id,genus,sequence\na,Gadus,ACGT\n"}),
            b"Feature ID\tTaxon\na\tf__Gadidae; g__Gadus\n",
            b"LOCUS       AB1 8 bp DNA\nVERSION     AB1.1\n"
            b"  ORGANISM  Gadus morhua\n            Eukaryota; Gadidae.\n"
            b'FEATURES\n     gene            complement(1..8)\n                     /gene="COI"\n'
            b"ORIGIN\n        1 acgtacgt\n//\n",
        ],
        "taxdump": [
            b"2\t|\tGadus\t|\t\t|\tscientific name\t|\n3\t|\tGadus morhua\t|\t\t|\tscientific name\t|\n%"
            b"1\t|\t1\t|\tno rank\t|\n2\t|\t1\t|\tgenus\t|\n3\t|\t2\t|\tspecies\t|\n%9\t|\t3\t|\n"
        ],
        "study": [
            b"id\tS1\na\t1\nb\t2.0\n",
            b"genus,species\nGadus,morhua\n",
            b"id,decision,name\na,rename,Gadus ogac\n",
        ],
        "workbook": [blank_workbook()["xl/worksheets/sheet1.xml"]],
        "reference": [bytes(range(20))],
    }[target]


TARGETS = {
    "sequences": lambda path: command(path, "--strand=both", "--format=cpc2", f"--proteins={os.devnull}"),
    "annotations": lambda path: command(
        path, "--genome", EXAMPLES / "genome.fasta", f"--gtf={os.devnull}", "--known", path
    ),
    "hits": lambda path: command(EXAMPLES / "transcripts.fasta", "--hits", path, f"--orfs={os.devnull}"),
    "calls": peer_calls.read_calls,
    "model": model,
    "library": library,
    "workbook": workbook,
    "study": study,
    "taxdump": taxdump,
    "reference": reference,
}


def main():
    target = sys.argv.pop(1)
    logging.disable()
    importlib.import_module("nucsift.io.annotations.read")
    readers = [module for name, module in sys.modules.items() if name.startswith("nucsift.io.")]
    for module in (*readers, model_file, reference_file):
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
