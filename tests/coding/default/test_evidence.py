import random
import re

import numpy as np
import pytest
from Bio.Seq import translate
from Bio.SeqUtils.ProtParamData import kd
from hypothesis import given
from hypothesis import strategies as st
from simulate_transcripts import cds, mrna, noncoding
from transcript_tools import dna, whole

from nucsift import load_model
from nucsift.coding.default import evidence_columns as columns
from nucsift.coding.default.bloom_filters import noncoding_filter, protein_filter
from nucsift.coding.default.candidates import BEGIN, CANDIDATES, END, FIRST_ATG, HAS_STOP, MERIT, NAT, START
from nucsift.coding.default.evidence import gather_evidence
from nucsift.coding.default.protein_network import SCALE, UNITS, WINDOW
from nucsift.coding.default.second_stage import gather_more_evidence
from nucsift.core.genetic_codes import CODONS

NUMBER = {codon: number for number, codon in enumerate(CODONS)}


@pytest.fixture(scope="module")
def tables():
    """One table for all composition classes, so that the oracle need not choose."""
    shipped = load_model().tables
    return shipped._replace(dicodons=np.tile(shipped.dicodons[6], (len(shipped.dicodons), 1)))


def describe(text, tables):
    evidence, candidates = gather_evidence(whole([text]), tables)
    orfs = evidence[0, columns.TRANSCRIPT_COLUMNS :].reshape(CANDIDATES, -1)
    return evidence[0], [(orf, row) for orf, row in zip(candidates[0], orfs, strict=True) if orf[END]]


def plain_stretches(text):
    """Stop-free stretches with ten codons after an ATG or after the 5' end: (begin, ATG, end, has stop)."""
    for frame in range(3):
        begin, atg = frame, -1
        for place in range(frame, len(text) + 1, 3):
            codon = text[place : place + 3]
            if codon == "ATG" and atg < 0:
                atg = place
            elif codon in ("TAA", "TAG", "TGA") or len(codon) < 3:
                if (atg >= 0 and place - atg >= 30) or (begin < 3 and place - begin >= 30):
                    yield begin, atg, place + 3 * (len(codon) == 3), len(codon) == 3
                begin, atg = place + 3, -1


def plain_score(text, start, end, table):
    def number(place):
        return NUMBER.get(text[place : place + 3], 64) if place >= 0 else 64

    return sum(int(table[65 * number(place - 3) + number(place)]) for place in range(start, end, 3)) / NAT


@given(text=dna)
def test_candidates_are_the_best_of_the_possible_orfs(tables, text):
    evidence, found = describe(text, tables)
    possible = set(plain_stretches(text))
    assert np.isfinite(evidence).all()
    assert len(found) == min(len(possible), CANDIDATES)
    assert {(orf[BEGIN], orf[FIRST_ATG], orf[END], bool(orf[HAS_STOP])) for orf, _ in found} <= possible
    assert all(orf[START] == orf[FIRST_ATG] or orf[START] == orf[BEGIN] < 3 for orf, _ in found)
    assert [orf[MERIT] for orf, _ in found] == sorted((orf[MERIT] for orf, _ in found), reverse=True)


@given(
    text=dna.filter(lambda text: "N" not in text)
    | st.integers(0, 99).map(lambda s: mrna(random.Random(s), 60)[0])
)
def test_orf_evidence_matches_a_plain_oracle(tables, text):
    for orf, row in describe(text, tables)[1]:
        bases = text[orf[START] : orf[END]][:768]
        protein = translate(bases)
        score = plain_score(text, orf[START], orf[END] - 3 * orf[HAS_STOP], tables.dicodons[0])
        assert row[columns.SCORE] == pytest.approx(np.sign(score) * np.log1p(abs(score) / 4), abs=1e-4)
        assert row[columns.CODONS] == pytest.approx(np.log1p((orf[END] - orf[START]) / 3))
        usage = row[columns.RESIDUE_USAGE :][:20] ** 2
        assert usage == pytest.approx([protein.count(r) / len(protein) for r in sorted(kd)], abs=1e-6)
        phases = [bases[phase::3].count(base) / len(protein) for phase in range(3) for base in "ACGT"]
        assert row[columns.BASE_USAGE :] == pytest.approx(phases, abs=1e-6)
        windows = (protein[max(end - 12, 0) : end] for end in range(len(protein) + 1))
        assert row[columns.HYDROPHOBIC] == pytest.approx(
            max(sum(kd.get(r, 0) for r in w) for w in windows) / 10
        )
        if orf[START] == orf[FIRST_ATG]:
            assert row[columns.EARLIER_ATGS] == pytest.approx(
                np.log1p(len(re.findall("ATG", text[: orf[START] + 2])))
            )


def test_a_known_protein_is_recognised_under_other_codons(tables):
    known, other = (cds(random.Random(seed), 200) for seed in (1, 2))
    recoded = re.sub(
        "...", lambda m: m[0][:2] + "C" if m[0][:2] in ("GC", "GG", "CC", "AC", "GT") else m[0], known
    )
    tables = tables._replace(protein_words=protein_filter(whole([known])))
    shares = [describe(text, tables)[1][0][1][columns.PEPTIDES + 1] for text in (recoded, other)]
    assert recoded != known
    assert shares[0] > 0.9
    assert shares[1] == 0


def test_known_noncoding_dna_is_recognised(tables):
    known, other = (noncoding(random.Random(seed), 2000) for seed in (1, 2))
    tables = tables._replace(noncoding_words=noncoding_filter(whole([known])))
    shares = [describe(text, tables)[0][columns.NONCODING_WORDS + 1] for text in (known[1:], other)]
    assert shares[0] > 0.9
    assert shares[1] == 0


def test_a_frameshift_shows_as_a_gain(tables):
    intact = cds(random.Random(0), 1200)
    gains = [
        describe(text, tables)[0][columns.SHIFT_GAIN] for text in (intact, intact[:1800] + intact[1801:])
    ]
    assert gains[0] < 0.05
    assert gains[1] > 0.3


def test_a_very_long_orf_is_a_candidate_however_it_scores(tables):
    hostile = tables._replace(dicodons=np.full_like(tables.dicodons, -NAT))
    flank = noncoding(random.Random(0), 3000) + "TAGCTAGCTAGC"
    _, found = describe(flank + cds(random.Random(0), 400) + flank, hostile)
    assert (len(flank), len(flank) + 1200) in [(orf[START], orf[END]) for orf, _ in found]


def more_about(text, tables):
    transcripts = whole([text])
    candidates = gather_evidence(transcripts, tables)[1]
    more = gather_more_evidence(transcripts, candidates, tables)[0]
    return more, zip(
        candidates[0], more[columns.MORE_TRANSCRIPT_COLUMNS :].reshape(CANDIDATES, -1), strict=True
    )


@given(text=dna | st.integers(0, 99).map(lambda seed: mrna(random.Random(seed), 160)[0]))
def test_the_protein_score_matches_a_plain_convolution(tables, text):
    taps = tables.protein_network.reshape(21, WINDOW, UNITS).astype(int)
    for orf, row in more_about(text, tables)[1]:
        codons = re.findall("...", text[orf[START] : orf[END] - 3 * orf[HAS_STOP]])[:128]
        residues = [20 if "N" in codon else sorted(kd).index(translate(codon)) for codon in codons]
        total = 0
        for centre in range(len(residues)):
            near = (place for place in range(len(residues)) if abs(place - centre) <= WINDOW // 2)
            units = sum(taps[residues[place], WINDOW // 2 + centre - place] for place in near).clip(min=0)
            total += units[::2].sum() - units[1::2].sum()
        expected = np.sign(total) * np.log1p(abs(total) / SCALE / 4)
        assert row[columns.PROTEIN_SCORE] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("frame", range(3))
def test_known_peptides_are_found_outside_any_orf(tables, frame):
    gene = cds(random.Random(1), 200)
    tables = tables._replace(protein_words=protein_filter(whole([gene])))
    piece = re.sub("...", lambda codon: codon[0].replace("ATG", "CTG"), gene[90:300])
    flank = "TAGCTAGCTAGC" * 5
    runs = [
        more_about(flank[frame:] + text + flank, tables)[0][columns.KNOWN_RUNS]
        for text in (piece, piece[::-1])
    ]
    assert runs[0] > np.log(20)
    assert runs[1] == 0
