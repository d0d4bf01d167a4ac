from functools import partial

import pytest

from nucsift import NucsiftError
from nucsift.core.background import in_background
from nucsift.io.annotations.read import read_annotation


def test_results_warnings_and_errors_come_back(tmp_path, caplog):
    lines = ["c\tx\texon\t1\t9\t.\t+\t.\tParent=t", "c\tx\tmRNA\t1\t9\t.\t+\t.\tID=bare"]
    (path := tmp_path / "in.gff3").write_text("\n".join(lines))
    with in_background(partial(read_annotation, path)) as result:
        assert [model.exons for model in result()] == [[(0, 9)], []]
    assert caplog.text.count("'bare': no exons") == 1
    with in_background(partial(read_annotation, tmp_path / "absent")) as result, pytest.raises(NucsiftError):
        result()
