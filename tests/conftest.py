import csv
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from nucsift.cli.main import main

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        assert self.status == 0, self.stderr
        return list(csv.DictReader(self.stdout.split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE))

    @property
    def error(self):
        """The one line that an expected failure prints."""
        assert self.status != 0
        (line,) = self.stderr.splitlines()
        return line


@pytest.fixture
def cli(capfdbinary):
    """Run the command line in this process: `cli("coding", path).rows`."""

    def run(*arguments):
        capfdbinary.readouterr()
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *(text.decode(errors="surrogateescape") for text in capfdbinary.readouterr()))

    return run


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def shared_data():
    """Real records, which the repository does not hold."""
    folder = Path(os.environ.get("NUCSIFT_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public data that docs/data.md lists")
    return folder


@pytest.fixture(scope="session")
def program():
    """Find a peer program, or skip the test: `program("mafft")`."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name}")
