"""Each database's layouts, with made-up accessions."""

import io
import zipfile

import openpyxl
import pytest

import nucsift
from nucsift import NucsiftError
from nucsift.io import archives
from nucsift.io.library.markers import mentions
from nucsift.io.library.read import read_library

DNA = "ACGTTGCA" * 6
COD = {"genus": "Gadus", "species": "Gadus morhua"}
FISH = {"phylum": "Chordata", "class": "Actinopteri", "order": "Gadiformes", "family": "Gadidae"} | COD
BACILLUS = {
    "phylum": "Firmicutes",
    "class": "Bacilli",
    "order": "Bacillales",
    "family": "Bacillaceae",
    "genus": "Bacillus",
}
SUBTILIS = BACILLUS | {"species": "Bacillus subtilis"}
MIDORI = (
    "Eukaryota_2759;Chordata_7711;Actinopteri_186623;Gadiformes_8043;"
    "Gadidae_8045;Gadus_8048;Gadus morhua_8049"
)
LABELLED = ";".join(
    f"{rank}_{name}" for rank, name in zip(["superkingdom", *FISH], MIDORI.split(";"), strict=True)
)
PR2 = "Eukaryota|Obazoa|Opisthokonta|Metazoa|Craniata|Teleostei|Teleostei_X|Gadus|Gadus_morhua"


def prefixed(mark, joiner):
    return joiner.join(f"{rank}{mark}{name}" for rank, name in zip("kpcofgs", MIDORI.split(";"), strict=True))


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "library").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_library(tmp_path / "library", **options)

    return read_text


def fasta(*headers):
    return "".join(f">{header}\n{DNA}\n" for header in headers)


def names(library, row=0):
    """From phylum down."""
    pairs = zip(library.ranks, library.lineages[row], strict=True)
    return {rank: name for rank, name in pairs if name and rank in FISH}


@pytest.mark.parametrize(
    ("header", "name", "expected"),
    [
        (f"AB1.1.<1.>650\troot_1;{MIDORI}", "AB1.1.<1.>650", FISH),
        (f"AB1.1.<1.>650###root_1;{MIDORI}", "AB1.1.<1.>650", FISH),
        (f"AB1.1.1.650 root_1;{LABELLED}", "AB1.1.1.650", FISH),
        (f"AB1.1.1.650;tax={prefixed(':', ',')};", "AB1.1.1.650", FISH),
        (f"AB1.1.1.650 {prefixed('__', ';')}", "AB1.1.1.650", FISH),
        ("AB1.1.1.650\tGadus morhua_8049\tGadus_8048\tGadidae_8045", "AB1.1.1.650", COD),
        (
            f"AB1.1.1700_U|18S_rRNA|nucleus||{PR2}",
            "AB1.1.1700_U",
            {"class": "Craniata", "order": "Teleostei"} | COD,
        ),
        (PR2.replace("|", ";") + ";", None, {"class": "Craniata", "order": "Teleostei"} | COD),
        (
            "RS_GCF_000000001.1~NZ_1 d__Bacteria;p__Firmicutes;c__Bacilli;o__Bacillales;f__Bacillaceae;"
            "g__Bacillus;s__Bacillus subtilis [locus_tag=x] [ssu_len=1500]",
            "RS_GCF_000000001.1~NZ_1",
            SUBTILIS,
        ),
        (
            "AB1|S000001\tRoot;Bacteria;Firmicutes;Bacilli;Bacillales;Bacillaceae;Bacillus",
            "AB1|S000001",
            BACILLUS,
        ),
        ("AB1 Root; Bacteria; Firmicutes; Bacilli; Bacillales; Bacillaceae; Bacillus", "AB1", BACILLUS),
        ("Root;Bacteria;Firmicutes;Bacilli;Bacillales;Bacillaceae;Bacillus;", None, BACILLUS),
        (
            "S000001 Bacillus subtilis; X1\tLineage=Root;rootrank;Bacteria;domain;Firmicutes;phylum;"
            "Bacilli;class;Bacillales;order;Bacillaceae;family;Bacillus;genus",
            "S000001",
            SUBTILIS,
        ),
        (
            "SIM1-20|COI-5P|Norway|Animalia,Chordata,Actinopteri,Gadiformes,Gadidae,"
            "Gadinae,None,Gadus,Gadus morhua,None",
            "SIM1-20",
            FISH,
        ),
        ("AB1 count=2; species_name=Gadus morhua; genus_name=Gadus; taxid=8049; a title", "AB1", COD),
        ('AB1 {"count":2,"species_name":"Gadus morhua","genus_name":"Gadus"} a title', "AB1", COD),
        ('AB1 {"taxid":"taxon:8049 [Gadus morhua]@species"}', "AB1", COD),
        ("Gadus morhua", None, COD),
        (
            "AB1 Pimephales promelas voucher 7",
            "AB1",
            {"genus": "Pimephales", "species": "Pimephales promelas"},
        ),
        ("SIM1-20|Tethea or|COI-5P", "SIM1-20", {"genus": "Tethea", "species": "Tethea or"}),
    ],
)
def test_headers(read, header, name, expected):
    library = read(fasta(header))
    assert (library.ids, names(library)) == ([name or header], expected)


def test_a_skipped_rank_moves_no_other(read, caplog):
    caplog.set_level("INFO")
    paths = ["Chordata;Actinopteri;Gadiformes;Gadidae;Gadus;Gadus morhua"] * 2
    library = read(
        fasta(
            *(
                f"a{n} {path}"
                for n, path in enumerate([*paths, "Chordata;Actinopteri;Lotidae;Lota;Lota lota"])
            )
        )
    )
    assert names(library) == FISH
    assert (names(library, 2)["family"], names(library, 2)["class"]) == ("Lotidae", "Actinopteri")
    assert "family Gadidae, genus Gadus" in caplog.text


def test_a_lone_word_is_a_genus_only_if_the_file_shows_it(read):
    taxa = [
        "Spodoptera exigua",
        "Spodoptera",
        "Spodoptera sp. 3",
        "Araneae",
        "Chironomidae sp.",
        "Perciformes",
    ]
    library = read(fasta(*(f"SIM{n}-20|{name}|COI-5P" for n, name in enumerate(taxa))))
    assert [lineage[0] for lineage in library.lineages] == ["Spodoptera"] * 3 + [""] * 3


@pytest.mark.parametrize(
    ("genus", "species", "expected"),
    [
        ("Gadidae_X", "Gadidae_X_sp.", {}),
        ("Gadidae", "Gadidae", {}),
        ("genus_Gadidae sp.", "Gadidae sp.", {}),
        ("Gadus", "Gadus Malaise3164", {"genus": "Gadus"}),
        ("Malaise3164", "Malaise3164", {}),
        ("Gadus", "Gadus x hybridus", {"genus": "Gadus"}),
        ("Gadus", "Gadus morhua ssp. n.", COD),
        ("marine", "marine magnetic", {}),
    ],
)
def test_what_names_no_taxon(read, genus, species, expected):
    rows = f"a,Gadidae,{genus},{species},{DNA}\nb,Gadidae,Gadus,Gadus ogac,{DNA}\n"
    assert names(read("id,family,genus,species,sequence\n" + rows)) == {"family": "Gadidae"} | expected


def test_crabs(read):
    row = "\t".join(["AB1", "Gadus morhua", "8049", "Eukaryota", *FISH.values(), DNA])
    assert names(read(f"{row}\n")) == names(read(row.replace("\tGadus morhua\t8049", "\t8049"))) == FISH


def test_boldistilled_and_its_bins(read, tmp_path):
    taxonomy = tmp_path / "taxonomy.tsv"
    taxonomy.write_text("\t".join(["bin", *FISH]) + "\n" + "\t".join(["BOLD:AAA0001", *FISH.values()]) + "\n")
    library = read(fasta("SIM1-20|BOLD:AAA0001"), taxonomy=taxonomy)
    assert (names(library), library.clusters) == (FISH, ["BOLD:AAA0001"])


def test_bins_reach_the_results(examples, tmp_path):
    library = read_library(examples / "library.tsv")
    species = [lineage[-1] for lineage in library.lineages]
    bins = [f"BOLD:AAA{species.index(name):04}" for name in species]
    sequences = [library.batch.sequence(row) for row in range(len(library))]
    columns = {"id": library.ids, "species": species, "bin_uri": bins, "sequence": sequences}
    assert nucsift.audit_library(columns)["bin"] == bins
    nucsift.save_reference(nucsift.load_reference(columns), tmp_path / "saved")
    calls = nucsift.identify_barcodes({"known": sequences[0], "junk": DNA}, tmp_path / "saved")
    assert calls["bin"] == [bins[0], None]


def test_embl_and_a_spliced_gene_across_the_origin(read):
    text = """\
ID   SIM1; SV 1; circular; genomic DNA; STD; VRT; 20 BP.
AC   SIM1;
DE   Gadus morhua mitochondrion
OS   Gadus morhua (Atlantic cod)
OC   Eukaryota; Metazoa; Gadiformes; Gadidae; Gadus.
FH   Key             Location/Qualifiers
FT   CDS             join(18..20,1..2,6..7)
FT                   /product="cytochrome oxidase c subunit I"
SQ   Sequence 20 BP;
     aaaaaccccc gggggttttt                                                    20
//
"""
    library = read(text, marker="COI")
    assert (library.ids, library.batch.sequence(0)) == (["SIM1.1"], "TTTAACC")
    assert names(library) == {"order": "Gadiformes", "family": "Gadidae"} | COD


@pytest.mark.parametrize(
    ("marker", "title", "expected"),
    [
        ("ITS2", "5.8S gene and internal transcribed spacer 2, complete", True),
        ("ITS2", "internal transcribed spacer 1, partial", False),
        ("ITS", "a gene and its promoter", False),
        ("COI", "cytochrome oxidase c subunit I gene", True),
        ("COI", "cytochrome oxidase subunit II gene", False),
        ("12S", "Gadus morhua 12SrRNA gene", True),
    ],
)
def test_markers_in_titles(marker, title, expected):
    assert mentions(title, marker) is expected


def test_records_of_other_markers_are_counted(read):
    assert (
        read(fasta("a Gadus morhua COI", "b Gadus morhua cytb", "c Gadus morhua"), marker="CO1").left_out == 2
    )


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


def workbook(rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.save(data := io.BytesIO())
    return data.getvalue()


CSV = f'id,"Lat, Lon","a: note\non two lines",species,sequence\né1,"60, 5",5" long,Gadus morhua,{DNA}\n'


@pytest.mark.parametrize(
    "data",
    [
        CSV,
        CSV.encode("cp1252"),
        CSV.encode("utf-16"),
        zipped(library=CSV),
        zipped(library=fasta("é1 Gadus morhua")),
        f'"id"\t"species"\t"sequence"\n"1"\t"é1"\t"Gadus morhua"\t"{DNA}"\n',
        workbook([["My library"], [], ["ID", "Species", "Sequence"], ["é1", "Gadus morhua", DNA]]),
    ],
    ids=["csv", "windows", "unicode text", "zip", "zipped fasta", "row names", "workbook"],
)
def test_tables_as_programs_save_them(read, data):
    library = read(data)
    assert (library.ids, names(library), library.batch.sequence(0)) == (["é1"], COD, DNA)


def test_archives_are_bounded(read, monkeypatch):
    with pytest.raises(NucsiftError, match="holds 2 files"):
        read(zipped(a=CSV, b=CSV))
    with pytest.raises(NucsiftError, match="over the limit of 30,000,000 cells"):
        read(workbook([["id", "sequence"]], XFD1000000="stray"))
    monkeypatch.setattr(archives, "MAX_ZIP_BYTES", 10)
    monkeypatch.setattr(archives, "MAX_WORKBOOK_BYTES", 10)
    for data in (zipped(a=CSV), workbook([["id"]])):
        with pytest.raises(NucsiftError, match=r"over the limit of .* unpacked"):
            read(data)
