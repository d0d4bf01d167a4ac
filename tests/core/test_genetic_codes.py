import pytest
from Bio.Data import CodonTable

from nucsift.core.errors import UsageError
from nucsift.core.genetic_codes import CODE_NAMES, CODONS, amino_acids, stop_codons


@pytest.mark.parametrize("code", CODE_NAMES)
def test_tables_are_ncbis(code):
    table = CodonTable.unambiguous_dna_by_id[code]
    assert amino_acids(code) == "".join(table.forward_table.get(codon, "*") for codon in CODONS)
    assert {CODONS[index] for index in stop_codons(code)} == set(table.stop_codons)


def test_an_unknown_code_lists_the_known():
    with pytest.raises(UsageError, match=r"no genetic code 7.*1, 2, 3"):
        amino_acids(7)
