import io
import random
import subprocess
from collections import defaultdict

import pytest
from Bio.Seq import reverse_complement, translate
from simulate_transcripts import mrna, noncoding
from transcript_tools import simulate, write_fasta

from nucsift import NucsiftError, classify_transcripts
from nucsift.io.annotations.read import read_annotation

CHANCE = random.Random(3)
GENES = [mrna(CHANCE, 300)[0] for _ in range(3)]
PLAIN = {"strand": "forward", "code": 1, "reads": "accurate"}


def gtf(name, strand, *exons, gene=None, feature="exon", more="", chromosome="chr1"):
    attributes = f'gene_id "{gene or name}"; transcript_id "{name}";{more}'
    return "".join(
        f"{chromosome}\tx\t{feature}\t{a + 1}\t{b}\t7\t{strand}\t.\t{attributes}\n" for a, b in exons
    )


@pytest.fixture
def run(tmp_path):
    def classify(new, known=None, genome=None, **options):
        genome = genome or noncoding(random.Random(0), 12_000)
        write_fasta(tmp_path / "genome.fa", {"chr1": genome, "chr2": genome})
        (tmp_path / "new.gtf").write_text(new)
        (tmp_path / "known.gtf").write_text(known or "")
        options |= {"genome": tmp_path / "genome.fa", "known": known and tmp_path / "known.gtf"}
        return classify_transcripts(tmp_path / "new.gtf", **options)

    return classify


WORKED = [
    ("+", [(3100, 3400), (6000, 6200)], "match", None, 0),
    ("+", [(3100, 3400), (6000, 6200), (7000, 7100)], "sense", "junction", 0),
    ("+", [(3300, 3700)], "sense", "exonic", 0),
    (".", [(3300, 3700)], "sense", "exonic", 0),
    ("+", [(3400, 3800)], "intronic", "nested", 0),
    ("+", [(2000, 2200), (4000, 4200)], "intronic", "overlapping", 0),
    ("+", [(2000, 2200), (7000, 7200)], "intronic", "containing", 0),
    ("-", [(3399, 3800)], "antisense", "exonic", 0),
    ("-", [(3400, 3800)], "antisense", "intronic", 0),
    ("-", [(2500, 3000)], "intergenic", "divergent", 0),
    ("-", [(6410, 6900)], "intergenic", "convergent", 10),
    ("+", [(2000, 2500)], "intergenic", "upstream", 500),
    ("+", [(7000, 7500)], "intergenic", "downstream", 600),
]


@pytest.mark.parametrize("mirrored", [False, True])
def test_positions_in_a_worked_example(run, mirrored):
    def lines(name, strand, exons):
        if mirrored:
            strand, exons = strand.translate({43: 45, 45: 43}), [(12_000 - b, 12_000 - a) for a, b in exons]
        return gtf(name, strand, *exons)

    new = "".join(lines(f"t{number}", *own[:2]) for number, own in enumerate(WORKED))
    calls = run(
        new + gtf("far", "+", (0, 500), chromosome="chr2"), lines("K", "+", [(3000, 3400), (6000, 6400)])
    )
    found = list(zip(calls["position"], calls["position_class"], calls["distance"], strict=True))
    assert found == [*(own[2:] for own in WORKED), ("intergenic", None, None)]
    assert calls["partner_gene"] == ["K"] * len(WORKED) + [None]


def test_names_that_do_not_fit(run):
    with pytest.raises(NucsiftError, match="named '1', but the transcripts lie on 'chr1'"):
        run(gtf("t", "+", (0, 500)), gtf("k", "+", (0, 500), chromosome="1"))


def test_positions_agree_with_bedtools(shared_data, program, tmp_path):
    """Ensembl's transcripts, shifted and turned at random, against Ensembl; and StringTie's."""
    folder, chance = shared_data / "samples/transcripts/human_chr9_1M", random.Random(0)
    known, text = read_annotation(folder / "ensembl91.gtf"), (folder / "stringtie.gtf").read_text()
    for model in known:
        shift = chance.choice([0, 40, 700, 9000])
        exons = [(a + shift, b + shift) for a, b in model.exons if b + shift < 1_000_000]
        text += gtf(model.id, chance.choice("+-"), *exons, chromosome="9")
    (tmp_path / "new.gtf").write_text(text)
    new = read_annotation(tmp_path / "new.gtf")

    def bed(name, models, *, whole):
        spans = (
            (m, span) for m in models for span in ([(m.exons[0][0], m.exons[-1][1])] if whole else m.exons)
        )
        rows = sorted((*span, m.id, m.strand) for m, span in spans)
        (tmp_path / name).write_text("".join("9\t{}\t{}\t{}\t0\t{}\n".format(*row) for row in rows))
        return tmp_path / name

    def bedtools(*options, whole):
        files = ["-a", bed("a.bed", new, whole=whole), "-b", bed("b.bed", known, whole=whole)]
        output = subprocess.check_output([program("bedtools"), *options, *files], text=True)
        return [line.split("\t") for line in output.splitlines()]

    expected = defaultdict(lambda: "intergenic")
    rules = [
        ("antisense", "-S", True),
        ("intronic", "-s", True),
        ("antisense", "-S", False),
        ("sense", "-s", False),
    ]
    for position, strand, whole in rules:
        expected |= {row[3]: position for row in bedtools("intersect", strand, whole=whole)}
    gaps = {row[3]: max(int(row[-1]) - 1, 0) for row in bedtools("closest", "-d", whole=True)}
    calls = classify_transcripts(
        tmp_path / "new.gtf", genome=folder / "genome.fa", known=folder / "ensembl91.gtf"
    )
    assert [own.replace("match", "sense") for own in calls["position"]] == [expected[m.id] for m in new]
    assert calls["distance"] == [gaps[model.id] for model in new]
    assert len(set(calls["position"])) == 5

    def chain(model):
        return model.strand, *[end for exon in model.exons for end in exon][1:-1]

    chains = set(map(chain, known))
    for model, position in zip(new, calls["position"], strict=True):
        assert len(model.exons) == 1 or (position == "match") == (chain(model) in chains)


@pytest.fixture(scope="module")
def gene():
    calls = classify_transcripts({"gene": GENES[0]}, **PLAIN)
    return GENES[0], calls["orf_start"][0] - 1, calls["orf_end"][0]


@pytest.mark.parametrize(("distance", "biotype"), [(50, "mRNA"), (51, "nmd")])
@pytest.mark.parametrize("strand", "+-")
def test_the_fifty_base_rule(run, gene, distance, biotype, strand):
    sequence, start, end = gene
    genome = sequence[:end] + noncoding(random.Random(1), 600)
    exons = [(0, end + distance), (end + 300, end + 500)]
    if strand == "-":
        genome, exons = reverse_complement(genome), [(len(genome) - b, len(genome) - a) for a, b in exons]
    calls = run(gtf("t", strand, *exons), genome=genome)
    row = [calls[name][0] for name in ("biotype", "utr5_length", "utr3_length", "exons")]
    assert row == [biotype, start, distance + 200, 2]


def test_a_known_start_is_preferred_and_its_protein_recognised(run, gene):
    sequence, start, end = gene
    later = start + 60
    sequence = sequence[:later] + "ATG" + sequence[later + 3 :]
    known = gtf("k", "+", (0, len(sequence))) + gtf("k", "+", (later, end - 3), feature="CDS")
    new = gtf("same", "+", (0, len(sequence))) + gtf(
        "skipped", "+", (0, later + 90), (later + 120, len(sequence))
    )
    calls = run(new, known, sequence)
    assert (calls["orf_start"], calls["known_protein"]) == ([later + 1] * 2, ["yes", "no"])


def test_the_catalogue_leaves_out_isoforms_and_keeps_attributes(run, gene):
    size = len(gene[0])
    genome = gene[0] + noncoding(random.Random(1), 2000)
    new = (
        gtf("isoform", "+", (size, size + 500), gene="g")
        + gtf("lnc", "+", (size + 600, size + 1200), more=' TPM "3.5"; tag "a"; tag "b";')
        + gtf("tiny", "+", (size + 1300, size + 1450))
        + gtf("mrna", "+", (0, size), gene="g")
    )
    calls = run(new, genome=genome, lncrna_gtf=(catalogue := io.BytesIO()))
    assert calls["biotype"] == ["noncoding_isoform", "lncRNA", "short", "mRNA"]
    transcript, exon = catalogue.getvalue().decode().splitlines()
    assert exon + "\n" == new.splitlines(True)[1]
    assert 'TPM "3.5"; tag "a"; tag "b"; coding_label "noncoding";' in transcript


def test_an_isoform_is_found_across_batches(cli, tmp_path):
    others = {f"PB.{number}.1": own for number, own in enumerate(simulate(3)[1].values(), 2)}
    first = write_fasta(tmp_path / "a.fa", others)
    second = write_fasta(tmp_path / "b.fa", {"PB.3.2": GENES[0]})
    rows = cli("coding", first, second).rows
    assert [row["biotype"] for row in rows] == ["lncRNA", "noncoding_isoform", "lncRNA", "mRNA"]


def test_structural_rnas(shared_data):
    biotypes = classify_transcripts(shared_data / "transcripts/test/housekeeping.noncoding.fa.gz")["biotype"]
    assert biotypes.count("structural_rna") > len(biotypes) / 2


def test_every_gene_of_a_contig_gives_its_protein(tmp_path):
    expected = classify_transcripts(dict(enumerate(GENES)), sequences=True, **PLAIN)["protein"]
    contig = GENES[0] + reverse_complement(GENES[1]) + GENES[2]
    paths = {"proteins": tmp_path / "out.faa", "orfs": tmp_path / "out.bed"}
    classify_transcripts({"c": contig}, **PLAIN | {"strand": "both"}, **paths)
    entries = [entry.split("\n", 1) for entry in paths["proteins"].read_text().split(">")[1:]]
    proteins = [protein.replace("\n", "") for _, protein in entries]
    assert [title.split()[0] for title, _ in entries] == ["c", "c.p2", "c.p3"]
    assert sorted(protein[-200:] for protein in proteins) == sorted(protein[-200:] for protein in expected)
    for line, (title, _), protein in zip(
        paths["orfs"].read_text().splitlines(), entries, proteins, strict=True
    ):
        strand, start, end = line.split("\t")[5:8]
        orf = contig[int(start) : int(end)]
        assert translate(orf if strand == "+" else reverse_complement(orf)) == protein + "*"
        assert title.endswith(f" c:{int(start) + 1}-{end}({strand})")


def test_gffread_makes_the_same_proteins_from_the_gff3(cli, program, tmp_path):
    contigs = write_fasta(tmp_path / "in.fa", {"a": GENES[0] + GENES[1], "b": reverse_complement(GENES[2])})
    ours, theirs, gff3 = (tmp_path / name for name in ("ours.faa", "theirs.faa", "orfs.gff3"))
    assert cli("coding", contigs, "--strand=both", "--proteins", ours, "--orfs", gff3).status == 0
    subprocess.run([program("gffread"), "-y", theirs, "-g", contigs, gff3], check=True)

    def read(path):
        return {own.split()[0]: "".join(own.split("\n")[1:]) for own in path.read_text().split(">")[1:]}

    assert read(ours) == read(theirs)
    assert len(read(ours)) == 3


DOMAIN = "{} - 99 {} - 99 1e-30 99 0 1 1 1e-30 1e-9 99 0 1 50 2 60 2 60 0.9 a title\n"


@pytest.mark.parametrize(
    "text",
    [
        "#\nm\tP1\t90\t59\t0\t0\t2\t60\t1\t59\t1e-9\t99\nm\tP2\t90\t59\t0\t0\t2\t60\t1\t59\t1e-7\t90\n",
        "query,subject\r\nm,P1,0.9,59,0,0,{first},{last},1,59,1.0E-09,99\r\n",
        DOMAIN.format("P1", "m"),
        DOMAIN.format("m", "P1"),
    ],
    ids=["blastp", "translated", "hmmscan", "hmmsearch"],
)
def test_hits_are_shown_and_raise_the_odds(tmp_path, gene, text):
    sequence, start, _ = gene
    (path := tmp_path / "hits").write_text(text.format(first=start + 4, last=start + 180))
    before, after = (
        classify_transcripts({"m": sequence, "n": "ACGT"}, hits=own, **PLAIN) for own in (None, path)
    )
    assert (after["hit"], after["hit_evalue"][0]) == (["P1", None], 1e-9)
    assert after["probability"][0] > before["probability"][0]
    with pytest.raises(NucsiftError, match=r"its queries \(.*'m'.*\) are not the input's records \('x'\)"):
        classify_transcripts({"x": sequence}, hits=path, **PLAIN)


def test_a_translated_hit_chooses_the_orf_of_a_doubtful_record(tmp_path):
    sequence = noncoding(random.Random(2), 300) + "TAAATG" + "CGTATA" * 3 + "TTACGATCGAATCTA" * 2 + "TGA"
    (path := tmp_path / "hits").write_text("n\tP1\t90\t14\t0\t0\t310\t351\t1\t14\t1e-9\t99\n")
    calls = classify_transcripts({"n": sequence}, hits=path, **PLAIN)
    assert (calls["orf_start"], calls["orf_end"], calls["hit"]) == ([304], [357], ["P1"])
