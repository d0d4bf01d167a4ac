"""What only a whole process shows: exit codes, signals, pipes, and files left behind."""

import gzip
import json
import os
import resource
import signal
import subprocess
import sys
import time

import pytest
from transcript_tools import simulate, write_fasta

NUCSIFT = (sys.executable, "-m", "nucsift")


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Several batches of transcripts."""
    mrnas, others = simulate(100)
    records = {f"{name}.{copy}": text[copy:] for copy in range(40) for name, text in (mrnas | others).items()}
    return write_fasta(tmp_path_factory.mktemp("many") / "many.fa", records)


def run(*arguments, **options):
    return subprocess.run([*NUCSIFT, *map(str, arguments)], capture_output=True, **options)


@pytest.mark.parametrize("model", ["default", "csn-paper"])
def test_threads_and_standard_input_change_no_byte(many, model):
    expected = run("coding", many, "--model", model, "--threads", 1).stdout
    assert expected.count(b"\n") == 8001
    assert (
        run("coding", "-", "--model", model, "--threads", 2, input=gzip.compress(many.read_bytes(), 1)).stdout
        == expected
    )


def test_ids_are_unchanged(cli, tmp_path):
    ids = [b"lower", b"a#b'c\"d|e_ORF_1", "gène".encode(), b"latin\xe9", b"=SUM(A1)", b"x" * 5000]
    (tmp_path / "in.fa").write_bytes(b"".join(b">%b note\nACGT\n" % name for name in ids))
    assert cli("coding", tmp_path / "in.fa", "-o", tmp_path / "out").status == 0
    assert [line.split(b"\t")[0] for line in (tmp_path / "out").read_bytes().splitlines()[1:]] == ids


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: gzip.compress(data, 1)[:-1000], "truncated"),
        (lambda data: data + bytes(100), "binary"),
        (lambda data: b"", "empty"),
        (lambda data: b">p\nMEEPQSDPSVEPPLSQETFSDLWKLL\n", "protein"),
        (lambda data: data + b">chr1\n" + b"ACGT" * 250_000, "genome"),
    ],
)
def test_bad_input_gives_one_line_and_no_file(cli, many, tmp_path, damage, cause):
    (tmp_path / "in").write_bytes(damage(many.read_bytes()))
    done = cli("coding", tmp_path / "in", "-o", tmp_path / "out", "--cds", tmp_path / "cds")
    assert done.status == 1
    assert cause in done.error.replace(str(tmp_path), "")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_full_disk_gives_one_line_and_no_file(cli, many, tmp_path):
    assert cli("coding", many, "-o", os.devnull).status == 0
    done = run(
        "coding",
        many,
        "-o",
        tmp_path / "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert (done.returncode, done.stderr.count(b"\n"), list(tmp_path.iterdir())) == (1, 1, [])
    assert b"cannot write" in done.stderr


def test_a_full_cache_does_not_stop_a_run(examples, tmp_path):
    done = run(
        "coding",
        examples / "transcripts.fasta",
        env={"NUCSIFT_CACHE": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert (done.returncode, done.stdout.count(b"\n")) == (0, 11)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_that_looks_complete(many, tmp_path, number):
    command = [*NUCSIFT, "coding", "-", "-o", tmp_path / "out.tsv"]
    listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=listen
    ) as process:
        process.stdin.write(many.read_bytes())
        process.stdin.flush()
        time.sleep(0.1)
        process.send_signal(number)
        message = process.stderr.read()
    left = [path.suffix for path in tmp_path.iterdir()]
    if number == signal.SIGKILL:
        assert left == [".unfinished"]
    else:
        assert (process.returncode, message, left) == (128 + number, b"nucsift: error: interrupted\n", [])


def test_a_closed_pipe_is_silent(many):
    with subprocess.Popen(
        [*NUCSIFT, "coding", many], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_an_output_never_replaces_an_input(cli, many, tmp_path):
    (tmp_path / "link").hardlink_to(many)
    assert "is an input" in cli("coding", many, "-o", tmp_path / "link").error
    assert "two outputs" in cli("coding", many, "-o", tmp_path / "a", "--cds", tmp_path / "a").error
    with many.open() as stream:
        assert run("coding", "-", "-o", many, stdin=stream).returncode == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ["coding"],
        ["coding", "x", "--strand", "up"],
        ["coding", "x", "--gtf", "-"],
        ["train", "--coding", "x"],
        ["sift"],
    ],
)
def test_usage_errors_exit_with_2(cli, arguments):
    done = cli(*arguments)
    assert (done.status, done.error[:15]) == (2, "nucsift: error:")


def test_summary(cli, examples, tmp_path):
    done = cli("coding", examples / "transcripts.fasta", "--summary", tmp_path / "s.json", "--quiet")
    summary = json.loads((tmp_path / "s.json").read_text())
    assert done.stderr == ""
    assert (summary["schema_version"], summary["options"]["strand"], summary["result"]["coding"]) == (
        1,
        "forward",
        5,
    )
    assert summary["result"]["model"]["checksum"].startswith("crc32:")


def run_without(module, *arguments):
    code = f"import sys; sys.modules['{module}'] = None; import nucsift.__main__"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


def test_only_training_needs_pytorch(examples, tmp_path):
    assert run_without("torch", "coding", examples / "transcripts.fasta").returncode == 0
    done = run_without("torch", "train", "--coding", examples / "transcripts.fasta", "-o", tmp_path / "model")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "pip install 'nucsift[train]'" in done.stderr


def test_help_does_not_wait_for_numpy():
    assert "identify" in run_without("numpy", "--help").stdout


def test_two_runs_share_a_cold_cache_in_a_home_that_cannot_be_written(examples, tmp_path):
    environment = {"HOME": "/proc/absent", "TMPDIR": str(tmp_path)}
    command = [*NUCSIFT, "coding", examples / "transcripts.fasta"]
    processes = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        for _ in range(2)
    ]
    (first, notice), (second, _) = (process.communicate() for process in processes)
    later = run(*command[3:], env=environment)
    assert first == second == later.stdout == run(*command[3:]).stdout
    assert (b"compiles" in notice, b"compiles" in later.stderr) == (True, False)
    assert list(tmp_path.rglob("*.nbi"))
