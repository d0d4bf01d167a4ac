"""Queries as they come off a sequencer, references with their faults, and samples of any make-up."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from library_tools import columns, library, rows
from simulate_library import RANKS, mutate, random_sequence, reverse_complement

from nucsift import UsageError, audit_library, identify_barcodes, load_reference

RECORDS = library()
QUERIES, REST = RECORDS[::4][:12], [record for number, record in enumerate(RECORDS) if number % 4]
ADAPTER = "CTGTCTCTTATACACATCTCCGAGCCCACGAGAC"
UNTIDY = {
    "adapter": lambda text: text[200:400] + ADAPTER,
    "tag and adapter": lambda text: random_sequence(25, 3) + text[100:450] + ADAPTER,
    "joined by N": lambda text: text[:220] + "N" * 10 + text[-220:],
    "joined by nothing": lambda text: text[:150] + text[-260:],
    "overlapping pair": lambda text: text[:350] + text[280:],
    "dashes": lambda text: text[:250] + "-" * 120 + text[370:],
    "intron": lambda text: text[:300] + random_sequence(400, 4) + text[300:],
}


def identify(sequences, reference, **options):
    reference = columns(reference) if isinstance(reference, list) else reference
    return identify_barcodes(list(enumerate(sequences)), reference, threads=1, **options)


def each(name, records):
    return [record[name] for record in records]


@pytest.fixture(scope="module")
def reference():
    return load_reference(columns(REST))


@pytest.mark.parametrize("turn", [str, reverse_complement])
@pytest.mark.parametrize("kind", UNTIDY)
def test_an_untidy_read_gets_its_species(reference, kind, turn):
    reads = [UNTIDY[kind](turn(text)) for text in each("sequence", QUERIES)]
    table = identify(reads, reference)
    assert table["species"] == each("species", QUERIES)
    assert min(table["nearest_identity"]) >= 0.98


@given(st.lists(st.tuples(st.integers(0, 650), st.integers(0, 300), st.booleans()), min_size=1, max_size=3))
def test_any_patchwork_keeps_its_row_and_gets_no_other_family(reference, pieces):
    text = QUERIES[0]["sequence"]
    read = "".join(
        text[start : start + size] if own else random_sequence(size, start) for start, size, own in pieces
    )
    assert identify([read], reference)["family"][0] in (None, QUERIES[0]["family"])


def test_audit_sees_through_a_join():
    joined = [record | {"sequence": UNTIDY["joined by N"](record["sequence"])} for record in QUERIES[:2]]
    assert len(set(audit_library(columns([*joined, *REST]))["verdict"])) == 1


def test_qualities_tell_errors_from_divergence(reference, tmp_path):
    reads = [mutate(text, 0.04) for text in each("sequence", QUERIES)]

    def species(quality):
        path = tmp_path / "reads.fq"
        path.write_text(
            "".join(f"@{n}\n{read}\n+\n{chr(33 + quality) * len(read)}\n" for n, read in enumerate(reads))
        )
        return identify_barcodes(path, reference)["species"]

    assert sum(map(str.__eq__, map(str, species(14)), each("species", QUERIES))) >= 10
    assert not any(species(40))


def test_a_marker_of_a_few_dozen_bases():
    short = [record | {"sequence": record["sequence"][300:330]} for record in RECORDS]
    assert identify(each("sequence", short[::36]), short)["family"] == each("family", short[::36])


@pytest.mark.parametrize("place", [0, 15_800, 40_000, 80_000])
def test_a_marker_anywhere_in_a_genome(place):
    flank = random_sequence(80_000, 5)
    genomes = [
        record | {"sequence": flank[:place] + record["sequence"] + flank[place:]} for record in REST[:3]
    ]
    (row,) = rows(identify([QUERIES[0]["sequence"]], genomes + REST[3:]))
    assert row["species"] == QUERIES[0]["species"]
    assert row["nearest_id"] in each("id", genomes)


def test_a_conserved_stretch_finds_distant_relatives(reference):
    text = QUERIES[0]["sequence"]
    (row,) = rows(identify([random_sequence(300, 6) + text[300:350] + random_sequence(300, 7)], reference))
    assert row["nearest_id"]
    assert not row["genus"]


def test_junk_in_the_reference_names_nothing():
    junk = random_sequence(648, 8)
    table = identify(
        [junk], REST + [REST[0] | {"id": f"x{n}", "sequence": mutate(junk, 0.003, n)} for n in range(2)]
    )
    assert (table["nearest_id"], table.about["reference"]["off_marker_records"]) == ([None], 2)


def test_a_haplotype_of_thousands_of_species_is_found():
    chance, text = random.Random(0), QUERIES[0]["sequence"][:200]
    names = (f"{QUERIES[0]['genus']} {''.join(chance.choices('bcdfglmn', k=9))}" for _ in range(3000))
    crowd = [QUERIES[0] | {"id": name, "species": name, "sequence": text} for name in names]
    (row,) = rows(identify([text], crowd + REST[36:]))
    assert (row["genus"], row["species"]) == (QUERIES[0]["genus"], None)


@pytest.mark.parametrize(
    "other",
    [
        REST[::-1],
        REST * 2,
        REST + [record | {"id": record["id"] + "b"} for record in REST],
        [record | {"sequence": reverse_complement(record["sequence"])} for record in REST],
    ],
    ids=["order", "twice", "twice under other ids", "strand"],
)
def test_the_form_of_a_reference_changes_no_confidence(reference, other):
    reads = [mutate(text, 0.02)[:300] for text in each("sequence", RECORDS)]
    ours, theirs = identify(reads, reference), identify(reads, other)
    assert all(
        repr(list(ours[f"{rank}_confidence"])) == repr(list(theirs[f"{rank}_confidence"])) for rank in RANKS
    )


def test_reversed_means_against_the_reference_as_written(reference):
    turned = [record | {"sequence": reverse_complement(record["sequence"])} for record in REST]
    notes = [identify([QUERIES[0]["sequence"]], each)["note"] for each in (reference, turned)]
    assert notes == [[None], ["reversed"]]


def test_a_reference_of_one_order_does_not_vouch_for_it():
    own, others = RECORDS[:72], RECORDS[72:]
    assert not any(identify(each("sequence", others), own)["order"])
    assert identify(each("sequence", own), own)["order"] == each("order", own)


@pytest.fixture(scope="module")
def half_known():
    records = library((2, 3, 5, 8, 4))
    known = [record for number, record in enumerate(records) if number // 4 % 2]
    new = [record for number, record in enumerate(records) if not number // 4 % 2]
    kept = [record for number, record in enumerate(known) if number % 4]
    return load_reference(columns(kept)), each("sequence", known[::4]), each("sequence", new[::4])


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_the_new_share_is_learned_whatever_the_order(half_known, share):
    reference, known, new = half_known
    reads = known[: round(100 * (1 - share))] + new[: round(100 * share)]
    learned = identify(reads, reference).about["new_share"]
    assert learned["species"] == pytest.approx(share, abs=0.13)
    assert (
        identify([reverse_complement(read) for read in reads[::-1]] * 7, reference).about["new_share"]
        == learned
    )


def test_a_given_new_share_moves_the_confidence(half_known):
    reference, known, _ = half_known
    low, high = (identify([mutate(known[0], 0.015)], reference, new_share=share) for share in (0.05, 0.95))
    assert low["species_confidence"][0] > high["species_confidence"][0]
    assert (low.about["new_share"]["species"], high.about["new_share"]["species"]) == pytest.approx(
        (0.05, 0.95), abs=0.01
    )
    with pytest.raises(UsageError, match="new_share"):
        identify(known, reference, new_share="most")


def test_a_distant_coding_query_is_nearest_to_the_record_with_its_protein():
    chance, text = random.Random(0), QUERIES[0]["sequence"]

    def changed(third, others):
        rates = (others, others, third)
        swap = dict(zip("ACGT", "GTAC", strict=True))
        return "".join(
            swap[base] if chance.random() < rates[site % 3] else base for site, base in enumerate(text)
        )

    texts = [changed(0.55, 0), *(changed(0.3, 0.07) for _ in range(8))]
    reference = [record | {"sequence": own} for record, own in zip(RECORDS[::4], texts, strict=False)]
    assert identify([text], reference)["nearest_id"] == [reference[0]["id"]]
