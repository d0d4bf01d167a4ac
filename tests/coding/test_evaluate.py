import pytest
from transcript_tools import simulate, write_fasta

MRNAS, OTHERS = simulate(20)
CPAT_HEADER = (
    "seq_ID\tID\tmRNA\tORF_strand\tORF_frame\tORF_start\tORF_end\tORF\tFickett\tHexamer\tCoding_prob\n"
)


@pytest.fixture
def classes(tmp_path):
    return (
        "--coding",
        write_fasta(tmp_path / "c.fa", MRNAS),
        "--noncoding",
        write_fasta(tmp_path / "n.fa", OTHERS),
    )


def figures(outcome, model):
    return {row["metric"]: float(row["value"]) for row in outcome.rows if row["model"] == str(model)}


def test_cpats_table_with_missing_records(cli, classes, tmp_path):
    # CPAT writes capitals. 15 mRNAs are found, 2 are missed, 3 are absent, and 1 lncRNA is called coding.
    probabilities = {f"M{n}": 0.4 if n < 15 else 0.3 for n in range(17)} | {
        f"N{n}": 0.9 if n == 0 else 1e-5 for n in range(20)
    }
    table = tmp_path / "cpat.tsv"
    table.write_text(
        CPAT_HEADER
        + "".join(f"{n}\t{n}_ORF_1\t9\t+\t1\t1\t9\t9\t1\t0\t{p}\n" for n, p in probabilities.items())
    )
    done = cli("evaluate", *classes, "--calls", table)
    assert figures(done, "default")["accuracy"] == 1
    found = figures(done, table)
    assert [found[name] for name in ("sensitivity", "specificity", "precision")] == [
        15 / 20,
        19 / 20,
        15 / 16,
    ]
    assert found["mcnemar_chi_squared"] == pytest.approx(25 / 6, abs=1e-4)
    assert "lacks 3 of the 40 records" in done.stderr
    assert (
        figures(cli("evaluate", *classes, "--calls", table, "--cpat-cutoff", 0.2), table)["sensitivity"]
        == 17 / 20
    )


@pytest.mark.parametrize("layout", ["nucsift", "cpc2", "cpat"])
@pytest.mark.parametrize("separator", ["\t", ",", '"\t"'])
def test_our_own_tables_score_as_the_model_does(cli, classes, tmp_path, layout, separator):
    table = tmp_path / "calls"
    text = cli("coding", classes[1], classes[3], "--format", layout).stdout
    if '"' in separator:
        text = "".join(f'"{line}"\n' for line in text.splitlines())
    table.write_text("\ufeffMy calls\n\n" + text.replace("\t", separator).replace("\n", "\r\n"))
    done = cli("evaluate", *classes, "--calls", table, *["--cpat-cutoff", 0.5] * (layout == "cpat"))
    assert figures(done, "default").items() <= figures(done, table).items()


def test_two_models_on_an_annotation(cli, examples):
    done = cli(
        "evaluate",
        "--annotation",
        examples / "annotation.gtf",
        "--genome",
        examples / "genome.fasta",
        "--model",
        "default",
        "csn-paper",
    )
    assert figures(done, "default")["roc_auc"] == 1
    assert "mcnemar_p_value" in figures(done, "csn-paper")


def test_an_empty_class(cli, classes, examples, tmp_path):
    classes[3].write_text("")
    assert "non-coding class: " in cli("evaluate", *classes).error
    (tmp_path / "in.gtf").write_text(
        (examples / "annotation.gtf").read_text().replace("lncRNA", "protein_coding")
    )
    done = cli("evaluate", "--annotation", tmp_path / "in.gtf", "--genome", examples / "genome.fasta")
    assert "the non-coding class is empty" in done.error


def test_a_sequence_in_both_classes(cli, classes):
    write_fasta(classes[3], OTHERS | {"twin": MRNAS["m4"].lower()})
    assert "'m4' in c.fa has the same sequence as 'twin' in n.fa" in cli("evaluate", *classes).error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\tscore\nm0\t1\n", "no column of coding probabilities"),
        ("id\tprobability\nx\t1\n", "match no record"),
        ("id\tprobability\nm0\t7\n", "line 2: '7' is not a probability"),
    ],
)
def test_unusable_tables(cli, classes, tmp_path, text, message):
    (tmp_path / "calls").write_text(text)
    assert message in cli("evaluate", *classes, "--calls", tmp_path / "calls").error
