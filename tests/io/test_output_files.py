import gzip
import stat

import numpy as np
import pytest

from nucsift import NucsiftError
from nucsift.io.output_files import OutputFiles
from nucsift.io.tables import format_rows


def test_files_appear_only_at_the_end(tmp_path):
    with OutputFiles() as files:
        files.open(tmp_path / "a.tsv").write(b"one")
        files.open(tmp_path / "b.tsv.gz").write(b"two")
        assert not list(tmp_path.glob("[ab]*"))
    assert (tmp_path / "a.tsv").read_bytes() == b"one"
    assert gzip.decompress((tmp_path / "b.tsv.gz").read_bytes()) == b"two"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_failure_keeps_the_old_file(tmp_path):
    def write_until_the_disk_is_full():
        with OutputFiles() as files:
            files.open(tmp_path / "a.tsv").write(b"new")
            files.open("/dev/full").write(b"more")

    (tmp_path / "a.tsv").write_text("old")
    with pytest.raises(NucsiftError, match="cannot write /dev/full"):
        write_until_the_disk_is_full()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_link_is_followed_and_a_private_file_stays_private(tmp_path):
    target = tmp_path / "target"
    target.touch(0o600)
    (tmp_path / "link").symlink_to(target)
    with OutputFiles() as files:
        files.open(tmp_path / "link").write(b"new")
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o600)


def test_cells_are_written_as_they_are():
    table = {"id": ['a"b', "é\udcff"], "n": np.array([-12, 0]), "x": np.array([0.25, np.nan]), "y": [None, 7]}
    assert format_rows(table) == b'a"b\t-12\t0.25\t\n\xc3\xa9\xff\t0\t\t7\n'
