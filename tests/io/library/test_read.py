import gzip
import io
from contextlib import suppress

import pytest
from Bio import SeqIO
from hypothesis import given
from hypothesis import strategies as st

from nucsift.core.errors import NucsiftError, UsageError
from nucsift.io.library import read as library_module
from nucsift.io.library.headers import parse_header
from nucsift.io.library.read import read_chunks, read_library

DNA = "ACGTTGCA" * 6
COD = {"genus": "Gadus", "species": "Gadus morhua"}
GADIDAE = {"family": "Gadidae"} | COD
TABLE = (
    f"id\tfamily\tgenus\tspecies\tsequence\na 1\tGadidae\tGadus\tGadus morhua\t{DNA}\nb\tGadidae\t\t\tAC-GT\n"
)
GENBANK = """\
LOCUS       SIM1          30 bp    DNA     linear   VRT 01-JAN-2020
DEFINITION  Gadus morhua mitochondrion,
            complete genome.
ACCESSION   SIM1
VERSION     SIM1.2
SOURCE      mitochondrion Gadus morhua
  ORGANISM  Gadus morhua
            Eukaryota; Metazoa; Chordata; Gadiformes;
            Gadoidei; Gadidae; Gadus.
FEATURES             Location/Qualifiers
     source          1..30
                     /db_xref="taxon:40"
     rRNA            <1..10
                     /product="12S ribosomal RNA"
     CDS             complement(21..30)
                     /gene="COX1"
ORIGIN
        1 aaaaaccccc gggggttttt aacaacaacg
//
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        path = tmp_path / "library"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_library(path, **options)

    return read_text


def names(library, row=0):
    return {rank: name for rank, name in zip(library.ranks, library.lineages[row], strict=True) if name}


def cleaned(**written):
    """The names of a record that stands beside a well-named one."""
    columns = {rank: [name, GADIDAE.get(rank, "")] for rank, name in written.items()}
    return names(read_library({"id": ["a", "b"], "sequence": [DNA] * 2} | columns))


def contents(library):
    return library.ids, library.ranks, library.lineages, library.batch.letters.tobytes().upper()


@pytest.mark.parametrize(
    ("header", "name", "expected"),
    [
        ("SIM001-20|Gadus morhua|COI-5P|AB000001", "SIM001-20", COD),
        ("SIM001-20|Gadus_morhua|COI-5P", "SIM001-20", COD),
        ("SIM001-20|Gadus morhua callarias|COI-5P", "SIM001-20", COD),
        ("SIM001-20|Gadus|COI-5P", "SIM001-20", {}),
        ("SIM001-20|Gadidae|COI-5P", "SIM001-20", {}),
        ("AB1.1 Gadus morhua voucher 7 COI gene, partial cds; mitochondrial", "AB1.1", COD),
        ("AB1.1 UNVERIFIED: Gadus morhua isolate 7", "AB1.1", COD),
        ("AB1.1 Gadus sp. X-2020 COI gene", "AB1.1", {}),
        ("AB1.1 Uncultured fungus clone 7", "AB1.1", {}),
        ("AB1;tax=f:Gadidae,g:Gadus,s:Gadus_morhua;", "AB1", GADIDAE),
        (
            "Gadus_morhua|AB1|SH1.06FU|reps|k__unidentified;f__Gadidae;g__Gadus;s__Gadus_morhua",
            "AB1",
            GADIDAE,
        ),
        ("4001 k__; f__Gadidae; g__Gadus; s__morhua", "4001", GADIDAE),
        ("f__Gadidae;g__Gadus;s__morhua", "f__Gadidae;g__Gadus;s__morhua", GADIDAE),
        ("Gadidae;Gadus;Gadus morhua;", "Gadidae;Gadus;Gadus morhua;", GADIDAE),
        ("AB1 Gadidae;Gadus;Gadus morhua", "AB1", GADIDAE),
        ("7|Gadus_morhua", "7|Gadus_morhua", COD),
        ("a|b#'\"é_ORF_1 some words", "a|b#'\"é_ORF_1", {}),
        ("Otu1;size=4", "Otu1;size=4", {}),
    ],
)
def test_fasta_headers(read, header, name, expected):
    library = read(f">{header}\n{DNA}\n")
    assert (library.ids, names(library)) == ([name], expected)


def test_silva_keeps_a_species_only_of_its_own_genus(read):
    path = "Bacteria;Firmicutes;Bacilli;Bacillales;Bacillaceae;Bacillus"
    organisms = ["Bacillus subtilis", "Bacillus;subtilis;subsp._x", "Zea mays", "uncultured bacterium"]
    library = read("".join(f">A{n}.1.99 {path};{organism}\nACGU\n" for n, organism in enumerate(organisms)))
    assert library.ranks == ("domain", "phylum", "class", "order", "family", "genus", "species")
    assert [lineage[-2:] for lineage in library.lineages] == [
        *[("Bacillus", "Bacillus subtilis")] * 2,
        *[("Bacillus", "")] * 2,
    ]


def test_dada2_starts_at_kingdom_and_its_repeated_headers_are_no_warning(read, caplog):
    full = ">Bacteria;Firmicutes;Clostridia;Clostridiales;Clostridiaceae;Clostridium_sensu_stricto;\nACGT\n"
    library = read(full * 2 + ">Bacteria;Firmicutes;\nACGT\n")
    assert library.ranks == ("kingdom", "phylum", "class", "order", "family", "genus")
    assert names(library, 2) == {"kingdom": "Bacteria", "phylum": "Firmicutes"}
    assert not caplog.text


def test_an_unusual_depth_needs_ranks(read):
    text = f">a Neoteleostei;Gadaria;Gadus\n{DNA}\n"
    with pytest.raises(NucsiftError, match=r"3 levels.*--ranks"):
        read(text)
    assert names(read(text, ranks="Order, clade,genus"))["clade"] == "Gadaria"
    assert read(text, strict=False).ranks == ()
    with pytest.raises(UsageError, match="different names"):
        read(text, ranks="genus,genus,genus")


@pytest.mark.parametrize(
    "written",
    [
        *("", "NA", "n/a", "None", "nan", "-", "unidentified", "Gadus sp.", "Gadus_sp", "Gadus sp. 3 X-2020"),
        *(
            "Gadus cf. morhua",
            "Gadus aff. morhua",
            "Gadus morhua x Gadus ogac",
            "sp.",
            "Gadus",
            "Gadus morhua?",
        ),
    ],
)
def test_open_names_are_unknown(written):
    assert cleaned(genus="Gadus", species=written) == {"genus": "Gadus"}


@pytest.mark.parametrize(
    "written",
    ["Gadus_morhua", " Gadus  morhua ", "morhua", "Gadus morhua Linnaeus, 1758", "Gadus (Gadus) morhua"],
)
def test_spellings_of_a_species(written):
    assert cleaned(genus="Gadus", species=written) == COD


def test_names_that_differ_in_case_are_one(read):
    library = read(f"id,genus,sequence\na,GADUS,{DNA}\nb,Gadus,{DNA}\nc,gadus,{DNA}\n")
    assert library.lineages == [("Gadus",)] * 3


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\t", ","),
        lambda text: text.replace("\t", ";"),
        lambda text: text.replace("\t", ", "),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\N{BYTE ORDER MARK}" + text.rstrip(),
        lambda text: "My library\t\t\n\n" + text.replace("\n", "\t\n\t\t\t\t\n"),
        lambda text: text.replace("id\tfamily", "ID\tFamily ").replace(DNA, DNA.lower()),
        lambda text: '"' + text.rstrip().replace("\t", '","').replace("\n", '"\n"') + '"\n',
        lambda text: '"' + text.rstrip().replace("\t", '"\t"').replace("\n", '"\n"') + '"\n',
        lambda text: text.replace(DNA, f'"{DNA[:20]}\n{DNA[20:]}"'),
        lambda text: text.replace("\nb", "\n" + text.partition("\n")[0] + "\nb"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_table_as_spreadsheets_save_it(read, change):
    expected = (["a 1", "b"], ("family", "genus", "species"), [tuple(GADIDAE.values()), ("Gadidae", "", "")])
    assert contents(read(change(TABLE))) == (*expected, f"{DNA}AC-GT".encode())


@pytest.mark.parametrize(
    "header",
    [
        "processid\tsampleid\tfamily_name\tsubfamily_name\tgenus_name\tspecies_name\tmarkercode\tnucleotides",
        "processid\tnotes\tfamily\tsubfamily\tgenus\tspecies\tmarker_code\tnucraw",
        "processid\trecord_id\tfamily\ttribe\tgenus\tspecies\tmarker_code\tnuc",
    ],
)
def test_bolds_tables(read, header):
    rows = f'S1-20\t"stray\tGadidae\tGadinae\tGadus\tGadus morhua\tCOI-5P\t{DNA}\nS2-20\tx' + "\tNone" * 6
    library = read(f"{header}\n{rows}\n")
    assert (library.ids, names(library), names(library, 1)) == (["S1-20", "S2-20"], GADIDAE, {})
    assert (library.markers, library.batch.lengths.tolist()) == (["COI-5P", ""], [len(DNA), 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\tgenus\na\tGadus\n", "no sequence column among id, genus"),
        (f"genus\tsequence\nGadus\t{DNA}\n", "no id column"),
        (f"id,genus,genus,sequence\na,b,c,{DNA}\n", "two columns are named 'genus'"),
        (f"id,genus,sequence\na,Gadus, L.,{DNA}\n", "line 2: 4 cells under a header of 3"),
        (f'id,genus,sequence\na,"Gadus\nb,Gadus,{DNA}\n', "line 2: a quotation mark is not closed"),
        ("id,genus,sequence\n", "no records"),
        ("", "empty"),
        (GENBANK[:-3], "ends inside a GenBank or EMBL record"),
        (GENBANK[:-3] + GENBANK, "does not end in '//'"),
        ("id,sequence\na," + "A" * 5_000_000, "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(NucsiftError, match=message):
        read(text)


def test_too_many_records_are_refused(read, monkeypatch):
    monkeypatch.setattr(library_module, "MAX_RECORDS", 1)
    with pytest.raises(NucsiftError, match="over the limit of 1 records"):
        read(TABLE)


@pytest.mark.parametrize(
    "change", [str, lambda text: "\N{BYTE ORDER MARK}" + text.replace("\n", " \r\n\r\n")]
)
def test_genbank(read, change):
    library = read(change(GENBANK * 2))
    assert library.ids == ["SIM1.2"] * 2
    assert names(library) == {"domain": "Eukaryota", "order": "Gadiformes"} | GADIDAE
    assert library.batch.sequence(1) == "AAAAACCCCCGGGGGTTTTTAACAACAACG"


def test_a_marker_is_cut_out_of_a_genbank_record(read):
    assert read(GENBANK, marker="12s").batch.sequence(0) == "AAAAACCCCC"
    assert read(GENBANK, marker="COI-5P").batch.sequence(0) == "CGTTGTTGTT"
    with pytest.raises(NucsiftError, match="no record is of marker 'matK'"):
        read(GENBANK, marker="matK")


def test_markers(read):
    text = "".join(
        f">S{n}-20|Gadus morhua|{marker}\n{DNA}\n" for n, marker in enumerate(["CYTB", "COI-5P", "cox1"])
    )
    assert {name: rows.tolist() for name, rows in read(text).marker_groups().items()} == {
        "COI-5P": [1, 2],
        "CYTB": [0],
    }
    assert read(text, marker="coi").ids == ["S1-20", "S2-20"]
    with pytest.raises(NucsiftError, match=r"choose from CYTB \(1\), COI-5P \(1\)"):
        read(text, marker="ITS")
    titles = f">a Gadus morhua cytochrome b gene\n{DNA}\n>b Gadus morhua 12S rRNA\n{DNA}\n"
    assert read(titles, marker="cytb").ids == ["a"]


@pytest.mark.parametrize(
    "taxonomy",
    [
        "Feature ID\tTaxon\n#q2:types\tcategorical\na\tf__Gadidae; g__Gadus; s__Gadus morhua\n",
        "a\tf__Gadidae;g__Gadus;s__morhua\t0.9\n",
        "Feature ID,Taxon\na,Gadidae;Gadus;Gadus morhua\n",
        "accession;family;genus;species\na;Gadidae;Gadus;Gadus morhua\n",
    ],
)
def test_a_taxonomy_file(read, tmp_path, caplog, taxonomy):
    (path := tmp_path / "taxonomy.tsv").write_text(taxonomy)
    library = read(f">a x\n{DNA}\n>b\n{DNA}\n", taxonomy=path)
    assert (names(library), names(library, 1)) == (GADIDAE, {})
    assert "1 of 2 ids are missing from this taxonomy" in caplog.text
    with pytest.raises(NucsiftError, match=r"ids \(c\) are missing from this taxonomy \(its ids: a\)"):
        read(f">c\n{DNA}\n", taxonomy=path)


def test_an_id_with_two_lineages_is_an_error(read, tmp_path):
    (path := tmp_path / "taxonomy.tsv").write_text("a\tg__Gadus\na\tg__Salmo\n")
    with pytest.raises(NucsiftError, match="'a' has two different lineages"):
        read(f">a\n{DNA}\n", taxonomy=path)


def test_taxdump_fills_lineages_and_leaves_homonyms(read, tmp_path):
    taxa = [
        (1, 1, "no rank", "root"),
        (2, 1, "family", "Gadidae"),
        (3, 2, "genus", "Gadus"),
        (4, 3, "species", "Gadus morhua"),
        (5, 1, "family", "Moraceae"),
        (6, 5, "genus", "Morus"),
        (7, 1, "family", "Sulidae"),
        (8, 7, "genus", "Morus"),
        (9, 8, "species", "Morus bassanus"),
    ]
    with pytest.raises(NucsiftError, match=r"no names\.dmp"):
        read(GENBANK, taxdump=tmp_path)
    (tmp_path / "nodes.dmp").write_text(
        "".join(f"{a}\t|\t{b}\t|\t{rank}\t|\t\t|\n" for a, b, rank, _ in taxa)
    )
    (tmp_path / "names.dmp").write_text(
        "".join(f"{a}\t|\t{n}\t|\t\t|\tscientific name\t|\n" for a, _, _, n in taxa)
    )
    (tmp_path / "merged.dmp").write_text("40\t|\t4\t|\n")
    species = ["Gadus morhua", "Gadus ogac", "Morus bassanus", "Morus nova"]
    library = read("".join(f">{n} {name}\n{DNA}\n" for n, name in enumerate(species)), taxdump=tmp_path)
    assert [lineage[0] for lineage in library.lineages] == ["Gadidae", "Gadidae", "Sulidae", ""]
    assert [lineage[-1] for lineage in library.lineages] == species
    assert (
        names(read(GENBANK.replace("ORGANISM  Gadus morhua", "ORGANISM  cod"), taxdump=tmp_path)) == GADIDAE
    )


def test_records_in_memory():
    pandas, polars = pytest.importorskip("pandas"), pytest.importorskip("polars")
    columns = {"id": ["a", "b"], "species": ["Gadus morhua", None], "sequence": [DNA, None]}
    for source in (columns, pandas.DataFrame(columns), polars.DataFrame(columns)):
        assert contents(read_library(source))[2:] == ([tuple(COD.values()), ("", "")], DNA.encode())
    assert names(read_library({"a b": DNA}, taxonomy={"a b": "g__Gadus;s__morhua"})) == COD


_PIECES = st.lists(
    st.sampled_from(
        [*'\t,;|"\n\r >#_:.', "tax=", "g__", "id", "sequence", "Gadus", "sp", "LOCUS  ", "//", "ACGT"]
    )
).map("".join)


def test_a_huge_header_keeps_its_id():
    assert parse_header("a" + " ;" * 500_000 + "xtax=").id == "a"


@given(_PIECES | st.text())
def test_any_header_gives_an_entry(header):
    assert parse_header(header).id in header


@given(st.sampled_from([TABLE, GENBANK, ">a\nAC\n"]), st.integers(0, 700), _PIECES)
def test_damage_gives_records_or_a_message(text, place, inserted):
    with suppress(NucsiftError):
        for entries, batch in read_chunks(io.BytesIO((text[:place] + inserted + text[place:]).encode()), "x"):
            assert len(entries) == len(batch) > 0


def test_real_samples(shared_data):
    folder = shared_data / "samples" / "barcodes"
    for path in sorted(set(folder.iterdir()) - {folder / "qiime2_12s_taxonomy.tsv"}):
        library = read_library(
            path, taxonomy=folder / "qiime2_12s_taxonomy.tsv" if "qiime" in path.name else None
        )
        assert "genus" in library.ranks, path
        if path.suffix != ".tsv":
            expected = [
                str(r.seq).upper() for r in SeqIO.parse(path, "genbank" if path.suffix == ".gb" else "fasta")
            ]
            assert [library.batch.sequence(row).upper() for row in range(len(library))] == expected
        else:
            assert len(library) == 200
