import pytest
from library_tools import columns, library, rows

from nucsift import NucsiftError, identify_barcodes, load_reference

RECORDS = library()
QUERIES = {"a": RECORDS[0]["sequence"], "b": RECORDS[1]["sequence"], "c": "ACGT" * 30}


@pytest.fixture(scope="module")
def reference():
    return load_reference(columns(RECORDS))


def taxa(table):
    return [(row["species"], *list(row.values())[5:]) for row in rows(table.details["taxa"])]


@pytest.mark.parametrize(
    "text",
    [
        "id\tS1\tS2\nc\t1\t0\na\t5\t0\nb\t2\t1234567\n",
        "# Constructed from biom file\n#OTU ID\tS1\tS2\ttaxonomy\na\t5.0\t0.0\tx\n"
        "b\t2.0\t1234567.0\ty\nc\t1\t0\tz\n",
        '"","a","b","c"\r\n"S1",5,2,1\r\n"S2",0,1234567,0\r\n',
        "\t".join(QUERIES.values()) + "\nS1\t5\t2\t1\nS2\t0\t1234567\t0\n",
        "My study;;\nASV;S1;S2\na;5;\nb;2;1234567\n;;\nc;1;0\n",
        "S1,Family,S2,id\n5,Gadidae,0,a\n2,,1234567,b\n1,NA,0,c\n",
    ],
    ids=["plain", "qiime2", "samples in rows", "dada2", "spreadsheet", "columns of words"],
)
def test_every_read_is_kept(reference, tmp_path, text):
    (tmp_path / "counts").write_text(text)
    table = identify_barcodes(QUERIES, reference, counts=tmp_path / "counts", taxon_table=True)
    assert taxa(table) == [(RECORDS[0]["species"], 7, 1234567), (None, 1, 0)]


@pytest.mark.parametrize("cell", ["1,200", "NA", "-3"])
@pytest.mark.parametrize("row", "ab")
def test_a_cell_that_is_no_count_is_named(reference, cell, row):
    counts = {"id": ["a", "b", "c"], "S1": [1, 2, 3], "S2": [cell if own == row else 4 for own in "abc"]}
    with pytest.raises(NucsiftError, match=f"row '{row}' has '{cell}' under 'S2'"):
        identify_barcodes(QUERIES, reference, counts=counts, taxon_table=True)


def test_sizes_in_labels(reference):
    queries = {"a;size=7;": QUERIES["a"], "b": QUERIES["b"]}
    assert taxa(identify_barcodes(queries, reference, taxon_table=True)) == [(RECORDS[0]["species"], 8)]


def test_ids_that_differ_are_shown(reference):
    counts = {"id": ["a", "b", "z"], "S1": [1, 2, 3]}
    with pytest.raises(NucsiftError, match=r"Only in the queries: 'c'\. Only in the table: 'z'"):
        identify_barcodes(QUERIES, reference, counts=counts, taxon_table=True)


def test_a_list_breaks_ties_and_hides_no_clear_match(tmp_path):
    names = [f"{RECORDS[0]['genus']} {a}{b}inus" for a in "bcdfghk" for b in "aeiouyzw"]
    twins = [RECORDS[0] | {"id": name, "species": name} for name in names]
    reference = load_reference(columns(RECORDS[4:] + twins))
    queries = {"tie": QUERIES["a"], "outside": RECORDS[-1]["sequence"]}
    plain = identify_barcodes(queries, reference)
    assert plain["species"][0] is None
    assert sorted(own.partition(" (")[0] for own in plain["candidates"][0].split(", ")) == sorted(names)
    reference = load_reference(columns(RECORDS[4:] + twins[:9]))
    for name in (names[0], names[8]):
        (tmp_path / "list.txt").write_text(f"Fishes of the bay\n{name.upper()}\n\nAbsens absens\n")
        listed = identify_barcodes(queries, reference, expected=tmp_path / "list.txt", new_share=0.1)
        assert listed["species"] == [name, RECORDS[-1]["species"]]
        assert listed["note"] == [None, "not among the expected species"]
    with pytest.raises(NucsiftError, match="none of its species"):
        identify_barcodes(queries, reference, expected=["Absens absens"])
