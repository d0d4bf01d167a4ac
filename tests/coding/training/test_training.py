import random

import numpy as np
import pytest
from Bio.Seq import translate
from simulate_transcripts import cds, mrna
from transcript_tools import batch_of, simulate, whole, write_fasta

from nucsift import NucsiftError, classify_transcripts, load_model
from nucsift.coding.model_file import serialise
from nucsift.coding.training import augmentation
from nucsift.coding.training.examples import make_examples
from nucsift.coding.training.folds import assign_folds
from nucsift.core.sequences import SequenceBatch

pytest.importorskip("torch")
from nucsift import train_model
from nucsift.coding.training.default import Fit, calibrate
from nucsift.coding.training.fine_tuning import is_better

MRNAS, OTHERS = simulate(300)
NEW_MRNAS, NEW_OTHERS = simulate(100, seed=1)


def errors_on_new_transcripts(model):
    wrong = ((NEW_MRNAS, "noncoding"), (NEW_OTHERS, "coding"))
    return sum(classify_transcripts(records, model=model).about[label] for records, label in wrong)


@pytest.mark.parametrize(
    "options", [{}, {"base": None}, {"method": "csn-paper", "epochs": 10, "redraw_every": 3}], ids=str
)
def test_training_learns_and_is_seeded(options):
    model = train_model(MRNAS, OTHERS, threads=1, **options)
    assert errors_on_new_transcripts(model) <= 4
    assert serialise(train_model(MRNAS, OTHERS, threads=2, **options)) == serialise(model)
    assert serialise(train_model(MRNAS, OTHERS, seed=1, **options)) != serialise(model)


def test_fine_tuning_leaves_the_shipped_model_alone():
    before = serialise(load_model())
    train_model(MRNAS, OTHERS, epochs=1)
    assert serialise(load_model()) == before


def test_mrnas_alone_are_enough_to_start_afresh(caplog):
    model = train_model(MRNAS, base=None)
    assert errors_on_new_transcripts(model) <= 6
    assert "decoys" in caplog.text
    assert [set(row["new"]) for row in model.provenance["held_out"]] == [{"missed"}]


def networks_of(model):
    return {name: tensor.tobytes() for name, tensor in model.tensors.items() if not name.endswith("_words")}


def test_mrnas_alone_teach_a_good_base_only_their_proteins(cli, tmp_path):
    done = cli("train", "--coding", write_fasta(tmp_path / "in.fa", MRNAS), "-o", tmp_path / "m")
    assert "cannot rank" in done.stderr
    assert networks_of(load_model(tmp_path / "m")) == networks_of(load_model())
    pieces = {name: text[150:330] for name, text in MRNAS.items()}
    new, base = (
        classify_transcripts(pieces, model=model).about["coding"] for model in (tmp_path / "m", "default")
    )
    assert new > base


@pytest.mark.parametrize(("gain", "is_kept"), [(0.0, False), (0.02, False), (1.0, True), (-1.0, False)])
def test_a_refit_must_be_clearly_better(gain, is_kept):
    chance, truth = np.random.default_rng(0), np.arange(300) < 100
    rival, fit = (
        Fit({}, np.arange(300), np.where(truth, 1, -1) * chance.normal(2 + shift, 2, 300))
        for shift in (0, gain)
    )
    assert is_better(fit, rival, truth) == is_kept


@pytest.mark.parametrize("noncoding", [OTHERS, None], ids=["both classes", "mRNAs alone"])
def test_a_base_that_misses_the_species_is_refitted(noncoding):
    shipped = load_model()
    blind = type(shipped)({**shipped.tensors, "calibration": np.array([1, -9], np.float32)}, {})
    model = train_model(MRNAS, noncoding, base=blind)
    assert not model.provenance["kept_base"]
    assert errors_on_new_transcripts(model) <= 6 < errors_on_new_transcripts(blind)


def test_the_command_writes_a_model_and_compares_it(cli, tmp_path):
    halves = [dict(list(MRNAS.items())[start::2]) for start in (0, 1)]
    coding = [write_fasta(tmp_path / f"{number}.fa", half) for number, half in enumerate(halves)]
    done = cli(
        "train",
        "--coding",
        *coding,
        "--noncoding",
        write_fasta(tmp_path / "n.fa", OTHERS),
        "-o",
        tmp_path / "m",
    )
    assert done.status == 0
    assert "new" in done.stderr.splitlines()[-1]
    assert "shipped" in done.stderr.splitlines()[-1]
    assert [file["records"] for file in load_model(tmp_path / "m").provenance["files"]] == [150, 150, 300]
    assert {row["label"] for row in cli("coding", coding[0], "--model", tmp_path / "m").rows} == {"coding"}


def test_biotypes_serve_as_labels(tmp_path):
    genome = write_fasta(tmp_path / "genome.fa", MRNAS | OTHERS)
    (tmp_path / "in.gtf").write_text(
        "".join(
            f'{name}\tx\texon\t1\t{len(text)}\t.\t+\t.\ttranscript_id "{name}"; gene_biotype "{biotype}";\n'
            for biotype, records in (
                ("protein_coding", MRNAS),
                ("lincRNA", OTHERS),
                ("snoRNA", {"n0": "A" * 50}),
            )
            for name, text in records.items()
            if name != "n0" or biotype == "snoRNA"
        )
    )
    model = train_model(annotation=tmp_path / "in.gtf", genome=genome, epochs=1)
    assert [(file["coding"], file["records"]) for file in model.provenance["files"]] == [
        (True, 300),
        (False, 299),
    ]


@pytest.mark.parametrize(
    ("coding", "noncoding", "warning"),
    [
        (
            dict(zip(MRNAS, classify_transcripts(MRNAS, sequences=True)["cds"], strict=True)),
            OTHERS,
            "bare CDSs",
        ),
        (OTHERS, MRNAS, "swapped"),
        (MRNAS, {name: text[:80] for name, text in OTHERS.items()}, "hardly overlap in length"),
        (MRNAS, OTHERS | {"copy": MRNAS["m0"]}, "same sequence"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_artefacts_get_a_warning(caplog, coding, noncoding, warning):
    train_model(coding, noncoding, epochs=1)
    assert warning in caplog.text


def test_too_few_transcripts():
    with pytest.raises(NucsiftError, match="300 mRNAs and 5 lncRNAs are too few"):
        train_model(MRNAS, dict(list(OTHERS.items())[:5]))


def test_isoforms_share_a_fold():
    texts = list(MRNAS.values())[:100]
    shorter = [text[: len(text) * 3 // 4] for text in texts]
    genes = [f"g{number}" for number in range(100)]
    folds = assign_folds(
        whole(texts + shorter + list(OTHERS.values())[:100]), genes + [None] * 100 + genes, 0
    ).reshape(3, -1)
    assert (folds == folds[0]).all()
    assert np.bincount(folds[0]).tolist() == [10] * 10


def test_calibration_recovers_a_known_distortion():
    chance = np.random.default_rng(0)
    true_odds = chance.normal(0, 3, 40_000)
    truth = chance.random(len(true_odds)) < 1 / (1 + np.exp(-true_odds))
    assert calibrate((true_odds - 0.7) / 0.6, truth, np.ones(len(truth))) == pytest.approx(
        [0.6, 0.7], abs=0.05
    )


def test_classes_weigh_the_same_within_each_species():
    is_coding, species = np.arange(600) < 300, (np.arange(600) % 300 < np.repeat([50, 200], 300)).astype(int)
    weights = make_examples(batch_of([*MRNAS.values(), *OTHERS.values()]), is_coding, species).weights
    assert np.bincount(2 * species + is_coding, weights) == pytest.approx([175, 175, 125, 125])


def test_a_partial_cds_is_put_in_frame():
    text, start, end = mrna(random.Random(0), 100)
    batch = SequenceBatch.from_strings(
        [f"a cds={start}-{end}", f"b|CDS:1-{end - start - 3}|"], [text, text[start + 3 :]]
    )
    examples = make_examples(batch, np.ones(2, bool), np.zeros(2, int))
    assert examples.cds.tolist() == [[start - 1, end], [2, end - start - 3]]


@pytest.mark.parametrize(
    "make",
    [
        augmentation.truncated,
        augmentation.shortened,
        augmentation.exon_skipped,
        augmentation.bare,
        augmentation.without_5_prime_end,
        augmentation.gc_shifted,
    ],
)
def test_a_copy_keeps_a_piece_of_its_protein(make):
    def proteins(examples):
        return [
            translate(examples.batch.sequence(row)[start:end])
            for row, (start, end) in enumerate(examples.cds)
        ]

    originals = make_examples(batch_of(list(MRNAS.values())), np.ones(300, bool), np.zeros(300, int))
    for piece, protein in zip(
        proteins(make(originals, np.random.default_rng(0))), proteins(originals), strict=True
    ):
        assert len(piece) >= 10
        assert piece in protein


def test_a_bare_cds_gets_utrs_and_keeps_its_protein():
    genes = [cds(random.Random(seed), 150) for seed in range(20)]
    examples = make_examples(batch_of([*genes, *MRNAS.values()]), np.ones(320, bool), np.zeros(320, int))
    made = augmentation.with_utrs(examples, np.random.default_rng(0))
    assert [made.batch.sequence(row)[start:end] for row, (start, end) in enumerate(made.cds)] == genes
    assert (made.batch.lengths > 550).all()
