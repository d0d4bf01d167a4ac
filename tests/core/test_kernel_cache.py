"""The kernel cache, on a copy of the package with one small kernel added."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nucsift

KERNEL = """
from nucsift.core.jit import kernel
from nucsift.probe.inner import constants

@kernel
def answer():
    return constants.VALUE
"""
PROGRAM = """
import logging
logging.basicConfig(level=logging.INFO)
from nucsift.probe.kernels import answer
print(answer())
"""


@pytest.fixture
def probe(tmp_path):
    """Run the kernel in a new process, and tell its answer and whether it was compiled."""
    package = tmp_path / "site/nucsift"
    shutil.copytree(Path(nucsift.__file__).parent, package, ignore=shutil.ignore_patterns("models"))
    (package / "probe/inner").mkdir(parents=True)
    (package / "probe/kernels.py").write_text(KERNEL)
    (package / "probe/inner/constants.py").write_text("from nucsift.probe import VALUE")
    (package / "probe/inner/__init__.py").touch()
    (package / "probe/__init__.py").write_text("VALUE = 1")
    (tmp_path / "tmp").mkdir()

    def run(before=None, prelude="", **variables):
        environment = {
            "PYTHONPATH": str(package.parent),
            "PYTHONDONTWRITEBYTECODE": "1",
            "NUCSIFT_CACHE": str(tmp_path / "cache"),
            "TMPDIR": str(tmp_path / "tmp"),
            **variables,
        }
        command = [sys.executable, "-c", prelude + PROGRAM]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, preexec_fn=before)
        run.log = done.stderr
        assert done.returncode == 0, done.stderr
        return int(done.stdout), "compiles" in done.stderr

    return run


def test_an_edit_two_imports_away_is_noticed(probe, tmp_path):
    assert [probe(), probe()] == [(1, True), (1, False)]
    (tmp_path / "site/nucsift/probe/__init__.py").write_text("VALUE = 2")
    assert probe() == (2, True)


@pytest.mark.parametrize("damage", [lambda data: data[:20], lambda data: data[:900] + b"?" + data[901:]])
def test_a_damaged_file_is_compiled_again(probe, tmp_path, damage):
    probe()
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [probe(), probe()] == [(1, True), (1, False)]


def test_a_cache_in_a_read_only_image_is_read(probe, tmp_path):
    probe()
    for path in (tmp_path / "site").rglob("*.py"):  # Building an image resets the files' times.
        os.utime(path, (0, 0))
    # Permissions do not bind the superuser, so every attempt to write is made to fail.
    read_only = """
import os, sys
def refuse(event, arguments):
    if event == "os.mkdir" or event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        raise OSError(30, "Read-only file system")
sys.addaudithook(refuse)
"""
    assert probe(prelude=read_only) == (1, False)
    assert probe.log == ""


def test_a_folder_that_cannot_be_used_is_named(probe, tmp_path):
    (tmp_path / "cache").touch()
    for is_compiled in (True, False):
        assert probe() == (1, is_compiled)
        assert "cache) lacks kernels and cannot be written: it is not a folder" in probe.log


def test_a_home_that_cannot_be_written_is_passed_over(probe):
    assert [probe(NUCSIFT_CACHE="", HOME="/proc/absent") for _ in range(2)] == [(1, True), (1, False)]
    assert probe.log == ""


def test_a_full_disk_does_not_stop_a_run(probe, tmp_path):
    assert probe(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900, 900))) == (1, True)
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.skipif(os.getuid() != 0, reason="only the superuser can give a file away")
def test_another_users_code_is_not_run(probe, tmp_path):
    probe()
    os.chown(next((tmp_path / "cache").iterdir()), 12345, 12345)
    assert probe() == (1, True)
