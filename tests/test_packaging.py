import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_the_wheel_is_whole_and_runs_outside_the_checkout(examples, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = set(wheel.namelist())
    source = {path.relative_to(ROOT / "src").as_posix() for path in (ROOT / "src/nucsift").rglob("*.*")}
    assert {name for name in source if "__pycache__" not in name} <= packed
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "nucsift",
            "coding",
            examples / "transcripts.fasta",
            "--report",
            "report.html",
        ],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert done.stdout.count("\tcoding\t") == 5
    assert "5 of 10 transcripts" in (tmp_path / "report.html").read_text()
