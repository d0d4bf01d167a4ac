import base64
import csv
import os
import random
import time
from xml.etree import ElementTree

import pytest
from library_tools import library, relabelled, write_table
from simulate_transcripts import noncoding
from transcript_tools import simulate, write_fasta

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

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


class Page:
    """A report in the browser. `rows` are those of the run's table."""

    def __init__(self, browser, downloads, path, rows):
        self.browser, self.downloads, self.rows = browser, downloads, rows
        browser.set_window_size(1300, 900)
        browser.get(path.as_uri())
        wait_for(lambda: browser.execute_script("return document.body.dataset.ready"))
        assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
        self.table = browser.find_elements("css selector", ".listing")[-1]

    def texts(self, selector):
        assert self.browser.get_log("browser") == []
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def find(self, selector):
        return self.table.find_element("css selector", selector)

    def search(self, text, selector="input"):
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, text)

    def download(self, text, within=None):
        for old in self.downloads.iterdir():
            old.unlink()
        (within or self.table).find_element("xpath", f".//button[.='{text}']").click()
        return wait_for(
            lambda: next((p for p in self.downloads.glob("*.[cs][sv][vg]") if p.stat().st_size), None)
        )

    def exported(self):
        return list(csv.DictReader(self.download("Export these rows").read_text("utf-8-sig").splitlines()))

    def ids(self):
        return {row["id"] for row in self.exported()}

    def is_narrow(self):
        return self.browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def wait_for(answer):
    for _ in range(400):
        if found := answer():
            return found
        time.sleep(0.05)
    raise TimeoutError


@pytest.fixture
def show(cli, browser, downloads, tmp_path):
    def run(*arguments):
        path = tmp_path / "report.html"
        return Page(browser, downloads, path, cli(*arguments, "--report", path).rows)

    return run


def test_ids_stay_text_on_the_page_and_in_its_export(show, tmp_path):
    records = {MARKUP: "", FORMULA: "NNN", "-2+3": "", "@x": ""} | simulate(1)[0]
    page = show("coding", write_fasta(tmp_path / "<b>in.fa", records))
    assert page.texts("h1") == ["1 of 5 transcripts called coding"]
    assert page.texts("td:first-child") == list(records)
    assert (len(page.texts("script")), page.texts("footer b")) == (2, [])
    assert [row["id"] for row in page.exported()] == [MARKUP, f"'{FORMULA}", "'-2+3", "'@x", "m0"]


def test_every_transcript_is_found_and_explained(show, shared_data):
    files = sorted((shared_data / "transcripts/test").glob("human.*"))
    page = show("coding", *files, "--cutoff", "0.9")
    uncertain = sum(9 / 13 < float(row["probability"]) < 36 / 37 for row in page.rows)
    assert f"{uncertain} calls are uncertain, with a probability between 0.69 and 0.97." in page.texts(
        ".caution"
    )
    page.search("coding ")
    assert page.ids() == {row["id"] for row in page.rows if row["label"] == "coding"}
    page.search(max(page.rows, key=lambda row: float(row["probability"]))["id"].lower())
    page.find(".open").send_keys(Keys.ENTER)
    assert "hardly arises by chance" in page.texts(".evidence li")[0]
    assert len(page.texts(".evidence rect:is([fill='#e8924f'], [fill='#f7cfb0'])")) > 3


def test_exons_and_figures_of_an_annotation(show, examples):
    annotation = examples / "annotation.gtf"
    page = show("coding", annotation, "--genome", examples / "genome.fasta", "--known", annotation)
    page.search("mrna1")
    page.find(".open").click()
    assert len(page.texts(".exon")) == int(page.rows[0]["exons"])
    assert {"Biotypes", "Positions among the known genes", "Genes"} <= set(page.texts("h2"))
    figure = ElementTree.parse(page.download("Save as SVG", page.browser))
    assert "lncRNA" in figure.getroot().itertext()


def test_the_audit_of_the_fish(show, shared_data, tmp_path):
    page = show("audit", shared_data / "barcodes/libraries/fish_coi_bold.tsv.gz")
    assert (tmp_path / "report.html").stat().st_size < 15e6
    assert page.texts(".status")[-1] == "1 to 25 of 42,832 rows"
    page.search("Gadus morhua", ".taxon")
    page.search("mislabelled ")
    found = page.exported()
    assert {(row["species"], row["verdict"]) for row in found} == {("Gadus morhua", "mislabelled")}
    assert "order" in {row["rank"] for row in found}
    page.find(".open").click()
    apart = f"{1 - float(found[0]['nearest_identity']):.1%}"
    assert any(found[0]["nearest_id"] in text and apart in text for text in page.texts(".evidence text"))
    assert page.texts(".distances mark, .sites mark")
    for width in (1300, 420):
        page.browser.set_window_size(width, 900)
        assert page.is_narrow()
    assert base64.b64decode(page.browser.print_page()).startswith(b"%PDF")


def test_decisions_go_from_the_page_to_the_clean_library(show, cli, tmp_path):
    records = library()
    truth = [record["species"] for record in records]
    records[0], records[1] = (relabelled(records[row], records[-1]) for row in (0, 1))
    records[50]["id"] = FORMULA
    path = write_table(tmp_path / "in.tsv", records)
    page = show("audit", path)
    page.browser.find_element("css selector", ".rows select").send_keys("rename")
    page.search("sum")
    page.find(".rows select").send_keys("drop")
    options = ["--decisions", page.download("Export decisions"), "--clean-format=table"]
    assert cli("audit", path, *options, "--clean", tmp_path / "clean.tsv").status == 0
    clean = csv.DictReader((tmp_path / "clean.tsv").read_text().splitlines(), delimiter="\t")
    assert [row["species"] for row in clean] == truth[:50] + truth[51:]


def test_identify_keeps_the_queries_that_matter(show, examples, tmp_path, monkeypatch):
    monkeypatch.setattr("nucsift.barcodes.identify.queries.REPORTED_ROWS", 2)
    page = show("identify", examples / "queries.fasta", "--reference", examples / "library.tsv")
    assert page.texts("td:first-child") == ["unrelated", "new_genus"]
    assert any("the first 2 of 6" in text for text in page.texts(".caution"))
    page.find("th button").click()
    page.find(".open").click()
    assert "new_genus · this record" in page.texts(".evidence .own")[0]
    assert "Composition of the samples" in page.texts("h2")


@pytest.mark.parametrize("method", ["default", "esk"])
def test_outgroups_shows_each_flag_among_its_neighbours(show, cli, examples, tmp_path, method):
    command = ("outgroups", examples / "family.fasta", "--method", method)
    page = show(*command)
    page.find("select[name=label]").send_keys("outgroup")
    assert page.ids() == {row["id"] for row in page.rows if row["label"] == "outgroup"}
    page.find(".open").click()
    assert page.texts(".sites mark")
    page.find(".rows select").send_keys("keep")
    cli(*command, "--decisions", page.download("Export decisions"), "--ingroup", tmp_path / "in.fa")
    assert f">{page.texts('.open')[0]}" in (tmp_path / "in.fa").read_text().split()


@pytest.mark.parametrize(
    ("count", "answer"), [(1, "None of 1 record could be judged"), (40, "0 of 40 records flagged as foreign")]
)
def test_outgroups_of_identical_records(show, tmp_path, count, answer):
    records = dict.fromkeys(range(count), noncoding(random.Random(0), 600))
    assert show("outgroups", write_fasta(tmp_path / "in.fa", records)).texts("h1") == [answer]


def test_outgroups_says_which_markers_it_draws(show, tmp_path):
    records = [own | {"marker": f"M{seed}"} for seed in range(5) for own in library((1, 1, 2, 2, 2), seed)]
    page = show("outgroups", write_table(tmp_path / "in.tsv", records))
    assert any("4 largest of the 5 markers" in text for text in page.texts(".caution"))


def test_evaluate_names_no_winner_in_a_tie(show, examples):
    data = ["--annotation", examples / "annotation.gtf", "--genome", examples / "genome.fasta"]
    page = show("evaluate", *data, "--model", "default", "csn-paper")
    assert page.texts("h1") == ["No clear winner: errors of 0.00%, 0.00%"]
    assert [row["value"] for row in page.exported() if row["metric"] == "error"] == ["0", "0"]


def test_evaluate_names_a_clear_winner(show, shared_data):
    files = [shared_data / f"transcripts/test/mouse.{name}.fa.gz" for name in ("coding", "noncoding")]
    page = show("evaluate", "--coding", files[0], "--noncoding", files[1], "--model", "csn-paper", "default")
    assert page.texts("h1")[0].startswith("default errs less than csn-paper")
