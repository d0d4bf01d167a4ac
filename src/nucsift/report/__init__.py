"""Results in, one offline HTML page out. Reports lay out and draw; they decide nothing."""

from collections.abc import Mapping
from typing import Any

from nucsift.core.table import Table
from nucsift.report.libraries import audit_page, identify_page
from nucsift.report.outgroups import outgroups_page
from nucsift.report.page import render
from nucsift.report.transcripts import coding_page, evaluate_page

_PAGES = {
    "coding": coding_page,
    "evaluate": evaluate_page,
    "outgroups": outgroups_page,
    "audit": audit_page,
    "identify": identify_page,
}


def render_report(result: Table, summary: Mapping[str, Any]) -> bytes:
    """`summary` is what `--summary` writes."""
    return render(_PAGES[summary["command"]](result), summary)
