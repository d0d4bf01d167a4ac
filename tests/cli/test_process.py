"""What only a whole process shows: exit codes, signals, pipes, and files left behind."""

import gzip
import json
import os
import resource
import shutil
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
    assert (summary["schema_version"], summary["result"]["strand"], summary["result"]["coding"]) == (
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


def test_two_runs_share_a_cold_cache(examples, tmp_path):
    command = [*NUCSIFT, "coding", examples / "transcripts.fasta"]
    environment = {"NUCSIFT_CACHE": str(tmp_path)}
    processes = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (process.communicate()[0] for process in processes)
    later = run(*command[3:], env=environment)
    assert first == second == later.stdout == run(*command[3:]).stdout
    assert b"compiles" not in later.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "coding transcripts.fasta --strand both --format cpat",
        "coding annotation.gtf --genome genome.fasta --model csn-paper --format cpc2",
        "outgroups few.fasta",
        "audit few.tsv",
        "identify queries.fasta --reference few.ref",
    ],
)
def test_kernels_give_the_same_results_as_plain_python(cli, examples, tmp_path, monkeypatch, arguments):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    header, *rows = (examples / "library.tsv").read_text().splitlines(keepends=True)
    rows[2] = rows[2][:-200] + rows[2][-199:]  # A deletion, for the kernels that align with gaps.
    (tmp_path / "few.tsv").write_text("".join([header, *rows[:20]]))
    write_fasta(tmp_path / "few.fasta", {row.split()[0]: row.split()[-1] for row in rows[:12]})
    assert cli("identify", "--reference", "few.tsv", "--save-reference", "few.ref").status == 0
    plain = run(*arguments.split(), "--quiet", env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, text=True)
    assert plain.stderr == ""
    cells, expected = (
        list(map(as_number, text.split())) for text in (plain.stdout, cli(*arguments.split()).stdout)
    )
    assert cells == pytest.approx(expected, abs=2e-4)


def as_number(text):
    try:
        return float(text)
    except ValueError:
        return text


@pytest.mark.parametrize("name", ["/dev/stderr", "/dev/fd/2", "link"])
def test_an_output_to_a_log_is_added_to_it(examples, tmp_path, name):
    (tmp_path / "link").symlink_to("/dev/stderr")
    (tmp_path / "log").write_text("an earlier line\n")
    with (tmp_path / "log").open("a") as log:
        command = [*NUCSIFT, "coding", examples / "transcripts.fasta", "--summary", name]
        subprocess.run(command, stdout=log, stderr=log, cwd=tmp_path, check=True)
    text = (tmp_path / "log").read_text()
    assert text.startswith("an earlier line\n")
    assert all(part in text for part in ("schema_version", "\nmrna1\t", "10 transcripts"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "is empty"),
        ("new/", "names a folder"),
        ("taxdump", "names a folder"),
        ("loop", "repair the link"),
        ("absent/out.tsv", "No such file"),
        ("protected", "write-protected"),
        ("taxdump/names.dmp", "is an input"),
    ],
)
@pytest.mark.parametrize("option", ["-o", "--summary"])
def test_an_unusable_output_gets_one_line(cli, examples, tmp_path, monkeypatch, option, name, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "protected").touch(0o444)
    (tmp_path / "taxdump").mkdir()
    (tmp_path / "taxdump/names.dmp").touch()
    assert cause in cli("audit", examples / "library.tsv", "--taxdump", "taxdump", option, name).error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["loop", "protected", "taxdump"]


@pytest.mark.parametrize(
    "arguments",
    [
        "audit library.tsv --clean-format dada2",
        "identify --reference library.tsv --save-reference /dev/null --confidence 0.9",
        "identify --reference library.tsv --save-reference /dev/null --format sintax",
        "train --coding transcripts.fasta -o /dev/null --afresh --base default",
        "train --coding transcripts.fasta -o /dev/null --method csn-paper --base default",
        "evaluate --coding transcripts.fasta --noncoding family.fasta --cpat-cutoff 0.4",
    ],
)
def test_an_option_that_cannot_apply_is_an_error(cli, examples, monkeypatch, arguments):
    monkeypatch.chdir(examples)
    assert cli(*arguments.split()).status == 2


def test_it_runs_without_what_windows_lacks(examples):
    lacking = "import os, signal; del os.getuid, signal.SIGHUP, signal.SIGPIPE"
    code = f"{lacking}; from nucsift.cli.main import run_program; run_program()"
    command = [sys.executable, "-c", code, "coding", examples / "transcripts.fasta"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.count("\tcoding\t") == 5
