import gzip
import subprocess

import pytest
from Bio import SeqIO

from nucsift import NucsiftError
from nucsift.io.annotations.read import read_annotation
from nucsift.io.genome import spliced_batches

GENOME = ">chr1 a chromosome\nAAACCCGGGTTT\nACGTACGTAC\n>chr2\nGATTACA\n"
GTF = (
    'chr1\tx\texon\t10\t14\t.\t-\t.\tgene_id "g1"; transcript_id "t1"; gene_type "lncRNA";\n'
    'chr2\tx\texon\t1\t7\t.\t.\t.\tgene_id "g2"; transcript_id "t2";\n'
    'chr1\tx\texon\t3\t5\t.\t-\t.\tgene_id "g1"; transcript_id "t1"; gene_type "lncRNA";\n'
)
GFF3 = (
    "##gff-version 3\n"
    "chr1\tx\tgene\t3\t14\t.\t-\t.\tID=g1\n"
    "chr1\tx\texon\t3\t5\t.\t-\t.\tID=e1;Parent=t1\n"
    "chr1\tx\tlnc_RNA\t3\t14\t.\t-\t.\tID=t1;Parent=g1\n"
    "chr1\tx\texon\t10\t14\t.\t-\t.\tParent=t1\n"
    "chr2\tx\tmRNA\t1\t7\t.\t.\t.\tID=t2;Parent=g2\n"
    "chr2\tx\tfive_prime_UTR\t1\t2\t.\t.\t.\tParent=t2\n"
    "chr2\tx\tCDS\t3\t7\t.\t.\t0\tParent=t2\n"
    "##FASTA\n>chr1\nACGT\n"
)
BED = (
    'track name="x"\nchr1\t2\t14\tt1\t0\t-\t2\t2\t0\t2\t3,5,\t0,7,\nchr2\t0\t7\tt2\t0\t.\t0\t0\t0\t1\t7\t0\n'
)
SPLICED = {"t1": "GTAAAGGT", "t2": "GATTACA"}


def splice(annotation, genome):
    batches = (batch for batch, _ in spliced_batches(read_annotation(annotation), genome))
    return {name: batch.sequence(row) for batch in batches for row, name in enumerate(batch.ids)}


@pytest.fixture
def files(tmp_path):
    def write(annotation, genome=GENOME):
        (tmp_path / "in.txt").write_bytes(annotation.encode())
        (tmp_path / "genome.gz").write_bytes(gzip.compress(genome.encode()))
        return tmp_path / "in.txt", tmp_path / "genome.gz"

    return write


@pytest.mark.parametrize("text", [GTF, GFF3, BED], ids=["gtf", "gff3", "bed"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "My assembly\n" + text.replace("\t", " "),
    ],
    ids=["clean", "windows", "title and spaces"],
)
def test_every_format_gives_the_worked_example(files, text, saved):
    assert splice(*files(saved(text))) == SPLICED


def test_genes_and_biotypes(files):
    assert [(m.gene_id, m.biotype) for m in read_annotation(files(GTF)[0])] == [("g1", "lncRNA"), ("g2", "")]
    assert [(m.gene_id, m.biotype) for m in read_annotation(files(GFF3)[0])] == [
        ("g1", "lnc_RNA"),
        ("g2", "mRNA"),
    ]


def test_a_transcript_without_exons_is_kept_and_named(files, caplog):
    text = GTF + 'chr2\tx\ttranscript\t1\t7\t.\t+\t.\tgene_id "g3"; transcript_id "t3";\n'
    assert splice(*files(text)) == {**SPLICED, "t3": ""}
    assert "line 4: transcript 't3': no exons" in caplog.text


def gff3(*lines):
    """Each line is a feature, its start, end and strand, and its attributes."""
    return "".join("chr1\tx\t{}\t{}\t{}\t.\t{}\t.\t{}\n".format(*line.split(" ", 4)) for line in lines)


def rows(files, text):
    batches = spliced_batches(read_annotation(files(text)[0]), files(text)[1])
    return [
        (model.id, model.problem or batch.sequence(row))
        for batch, own in batches
        for row, model in enumerate(own)
    ]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            [
                "mRNA 1 6 + ID=t",
                "protein 1 6 + ID=t-Protein",
                "exon 1 6 + Parent=t",
                "CDS 1 6 + Parent=t,t-Protein;",
            ],
            [("t", "AAACCC")],
        ),
        (["CDS 1 3 + ID=c", "CDS 7 9 + ID=c", "CDS 4 6 - note=x"], [("c", "AAAGGG"), ("chr1:4-6", "GGG")]),
        (["mRNA 1 3 + ID=a%2Cb%3B%09", "exon 1 3 + Parent=a%2Cb%3B%09"], [("a,b;%09", "AAA")]),
        (["region 1 22 + ID=r;Is_circular=true", "CDS 20 25 + ID=c"], [("c", "TACAAA")]),
        (["region 1 22 + ID=r;Is_circular=true", "CDS 20 25 - ID=c"], [("c", "TTTGTA")]),
        (["CDS 20 22 + ID=c;part=1", "CDS 1 3 + ID=c;part=2"], [("c", "TACAAA")]),
        (["CDS 1 4 + ID=c;part=1", "CDS 4 6 + ID=c;part=2"], [("c", "AAACCCC")]),
        (
            [
                'exon 1 3 + transcript_id "t"; exon_number "2";',
                'exon 5 7 - transcript_id "t"; exon_number "1";',
            ],
            [("t", "CGGAAA")],
        ),
        (
            [
                f'exon {at} {at + 1} + transcript_id "t"; exon_number {n};'
                for at, n in ((1, 3), (4, 1), (7, 2))
            ],
            [("t", "CCGGAA")],
        ),
        (
            ["exon 1 3 + Parent=t", "exon 5 7 - Parent=t", "exon 7 9 + Parent=u"],
            [("t", "exons on both strands, in no stated order"), ("u", "GGG")],
        ),
        (
            ["exon 1 4 + Parent=t", "exon 3 7 + Parent=t"],
            [("t", "exons that overlap: is the id used twice?")],
        ),
        (
            ['exon 1 3 + gene_id "a"; transcript_id "t";', 'exon 4 6 + gene_id "b"; transcript_id "t";'],
            [("t", "AAA"), ("t", "CCC")],
        ),
        (
            ["mRNA 1 3 + ID=t", "mRNA 7 9 - ID=t", "exon 1 3 + Parent=t", "exon 7 9 - Parent=t"],
            [("t", "AAA"), ("t", "CCC")],
        ),
        (
            ['transcript 1 6 + transcript_id "t"; gene_id "g"', 'exon 1 6 + transcript_id "t"'],
            [("t", "AAACCC")],
        ),
        (
            ["exon 1 3 + gene_id g; transcript_id t1", "exon 4 6 + gene_id g; transcript_id t10"],
            [("t1", "AAA"), ("t10", "CCC")],
        ),
    ],
)
def test_odd_transcripts(files, lines, expected):
    assert rows(files, gff3(*lines)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GTF.replace("chr", ""), r"line 1: .* annotation has '1', '2', and the genome has 'chr1', 'chr2'"),
        (GTF.replace("\t7\t", "\t8\t"), r"line 2: transcript 't2' ends at 8, but 'chr2' .* has only 7 nt"),
        (GTF + "chr1\tx\texon\t1\n", "line 4: 4 columns"),
        (GTF.replace("\t3\t", "\tthree\t"), "line 3: 'three' is not a position"),
        (GTF.replace("\t3\t5", "\t5\t3"), "line 3: positions count from 1 and run forwards"),
        (GTF.replace("transcript_id", "name"), "line 1: this exon has no transcript_id"),
        (GTF.replace("exon", "transcript"), "line 1: transcript 't1' has no exons, nor has any other"),
        ("chr1\t2\t14\tt1\t0\t-\n", "only 12-column BED"),
        (BED.replace("3,5,", "3,"), "blockCount is 2"),
        (GENOME, "sequences, not an annotation"),
        ("", "no transcripts"),
    ],
)
def test_faults_name_their_place_and_cause(files, text, message):
    with pytest.raises(NucsiftError, match=message):
        splice(*files(text))


def test_the_limit_on_lines(files, monkeypatch):
    monkeypatch.setattr("nucsift.io.annotations.read.MAX_LINES", 2)
    with pytest.raises(NucsiftError, match="over the limit of 2 lines"):
        splice(*files(GTF))


def test_a_repeated_chromosome_is_ambiguous(files):
    with pytest.raises(NucsiftError, match="two sequences are named 'chr2'"):
        splice(*files(GTF, GENOME + ">chr2\nCCCCCCC\n"))


@pytest.mark.parametrize(
    "name",
    [
        "cufflinks/transcripts.gtf",
        "ensembl_gff3/multi.gff3",
        "human_chr9_1M/ensembl91.gtf",
        "human_chr9_1M/stringtie.gtf",
        "mouse_gencode/gencode.chr9_4M.gtf",
        "refseq_gff3/annotation.gff",
    ],
)
def test_real_annotations_splice_as_in_gffread(shared_data, program, tmp_path, name):
    annotation, genome = shared_data / "samples/transcripts" / name, tmp_path / "genome.fa"
    genome.write_bytes(next(annotation.parent.glob("*genome.fa")).read_bytes())
    readable = tmp_path / annotation.name  # gffread refuses the negative start of a clipped chromosome line.
    readable.write_text(
        "".join(line for line in annotation.read_text().splitlines(True) if "\tchromosome\t" not in line)
    )
    subprocess.run([program("gffread"), "-w", tmp_path / "out.fa", "-g", genome, readable], check=True)
    expected = {record.id: str(record.seq) for record in SeqIO.parse(tmp_path / "out.fa", "fasta")}
    assert splice(annotation, genome) == expected
