import csv
import os
import random
import time

import numpy as np
import pytest
from simulate_transcripts import noncoding
from transcript_tools import simulate, write_fasta

from nucsift import Table
from nucsift.report.page import Listing, Page, render

webdriver = pytest.importorskip("selenium.webdriver")

MARKUP = '<script>document.title="hacked"</script><img/src=x/onerror=alert(1)>'
FORMULA = "=SUM(A1)"


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(program, downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in (
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def show(cli, browser, tmp_path):
    """Run a command, open its report, and return the table's rows."""

    def run(*arguments):
        rows = cli(*arguments, "--report", tmp_path / "report.html").rows
        browser.get((tmp_path / "report.html").as_uri())
        assert browser.get_log("browser") == []
        assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
        return rows

    return run


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def test_coding_ids_stay_text_on_the_page_and_in_its_export(show, browser, downloads, tmp_path):
    records = simulate(2)[0] | {MARKUP: "", FORMULA: "NNN", "-2+3": "", "@x": ""}
    show("coding", write_fasta(tmp_path / "<b>in.fa", records))
    assert texts(browser, "h1") == ["2 of 6 transcripts called coding"]
    assert texts(browser, "td:first-child") == [MARKUP, FORMULA, "-2+3", "@x"]
    assert (len(texts(browser, "script")), texts(browser, "footer b")) == (1, [])
    browser.find_element("css selector", ".tools button").click()
    for _ in range(200):
        if list(downloads.glob("*.csv")) and (downloads / "nucsift.csv").stat().st_size:
            break
        time.sleep(0.05)
    exported = csv.reader((downloads / "nucsift.csv").read_text("utf-8-sig").splitlines())
    assert [row[0] for row in exported] == ["id", MARKUP, f"'{FORMULA}", "'-2+3", "'@x"]


def test_identify_table_sorts_and_searches(show, browser, examples):
    rows = show("identify", examples / "queries.fasta", "--reference", examples / "library.tsv")
    assert texts(browser, "h1") == [
        f"{sum(bool(row['species']) for row in rows)} of {len(rows)} queries named to species"
    ]
    column = f":nth-child({list(rows[0]).index('nearest_identity') + 1})"
    browser.find_element("css selector", f"th{column} button").click()
    assert texts(browser, f"td{column}") == sorted(
        (row["nearest_identity"] for row in rows), key=lambda text: float(text or "inf")
    )
    browser.find_element("css selector", "input").send_keys(rows[-1]["id"].upper())
    assert texts(browser, "tbody tr:not([hidden]) td:first-child") == [rows[-1]["id"]]


def test_audit_lists_the_mislabelled_first(show, browser, examples):
    wrong = {row["id"] for row in show("audit", examples / "library.tsv") if row["verdict"] == "mislabelled"}
    assert wrong
    assert set(texts(browser, "td:first-child")[: len(wrong)]) == wrong


@pytest.mark.parametrize("method", ["default", "esk"])
def test_outgroups_shows_each_flag_against_its_neighbour(show, browser, examples, method):
    rows = show("outgroups", examples / "family.fasta", "--method", method)
    assert set(texts(browser, "summary b")) == {row["id"] for row in rows if row["label"] == "outgroup"}
    assert len(texts(browser, "img")) == 2
    assert texts(browser, "details[open] mark")


@pytest.mark.parametrize("count", [1, 5, 40])
def test_outgroups_of_identical_records(show, browser, tmp_path, count):
    show(
        "outgroups",
        write_fasta(tmp_path / "in.fa", dict.fromkeys(range(count), noncoding(random.Random(0), 600))),
    )
    assert texts(browser, "h1")[0].startswith(f"0 of {count} record")


def test_evaluate_draws_three_curves(show, browser, examples):
    show(
        "evaluate",
        "--annotation",
        examples / "annotation.gtf",
        "--genome",
        examples / "genome.fasta",
        "--model",
        "default",
        "csn-paper",
    )
    assert texts(browser, ".legend span") == ["default", "csn-paper"] * 3


def test_a_page_stays_small_at_any_size():
    table = Table(
        {f"column{number}": ['<&"é' * 500] * 100_000 for number in range(12)} | {"x": np.zeros(100_000)}
    )
    summary = {"command": "audit", "warnings": [], "options": {}, "nucsift_version": "0"}
    html = render(Page("answer", "", [Listing.of("title", "", table)]), summary)
    assert len(html) < 5e6
    assert b"of 100,000" in html
