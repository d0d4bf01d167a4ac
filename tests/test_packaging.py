import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def from_wheel(folder, program):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    return next(folder.glob("*.whl"))


def from_git(folder, program):
    """Of the files as they are now, whether they are committed or not."""
    clone = folder / "repository"
    shutil.copytree(ROOT / "src", clone / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "test"]):
        subprocess.run([program("git"), *command], cwd=clone, check=True, capture_output=True)
    return f"git+{clone.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_an_install_is_whole_and_runs_the_readme_outside_the_checkout(examples, program, tmp_path, source):
    site, options = tmp_path / "site", ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, "--target", site, source(tmp_path, program)],
        check=True,
    )
    files = [path for path in (ROOT / "src/nucsift").rglob("*.*") if "__pycache__" not in path.parts]
    assert [path for path in files if not (site / path.relative_to(ROOT / "src")).exists()] == []
    shutil.copytree(examples, tmp_path / "examples")
    commands = re.findall(
        r"^(?:pip .* && )?nucsift ([a-z]+ examples/.*)", (ROOT / "README.md").read_text(), re.M
    )
    assert len(commands) == 4
    for command in commands:
        done = subprocess.run(
            [sys.executable, site / "bin/nucsift", *shlex.split(command)],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(site)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
    assert "flagged as foreign" in (tmp_path / "outgroups.html").read_text()
