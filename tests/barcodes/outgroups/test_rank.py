import pytest
from family_tools import Marker, text

from nucsift import UsageError, find_outgroups
from nucsift.barcodes.outgroups.rank import infer_rank
from nucsift.io.library.read import read_library


@pytest.fixture(scope="module")
def salmon_and_trout():
    """Simulated: 100 of one species, and 3 of a relative some 7% away."""
    marker = Marker(3)
    salmon = marker.stranger()
    trout = marker.evolve(salmon, 0.05)
    sequences = [text(marker.evolve(gene, 0.001)) for gene in [salmon] * 100 + [trout] * 3]
    return {"id": list(map(str, range(103))), "sequence": sequences}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"Salmo salar": 97, "Salmo trutta": 3}, ("species", "Salmo salar")),
        ({"Salmo salar": 70, "": 30}, ("species", "Salmo salar")),
        ({"Salmo salar": 80, "Salmo trutta": 20}, ("genus", "Salmo")),
        ({"Salmo salar": 10, "Salmo sp.": 90}, ("genus", "Salmo")),
        ({"Salmo salar": 60, "Hucho hucho": 40}, ("family", None)),
        ({"Salmo salar": 5, "": 95}, ("family", None)),
        ({"": 9}, ("family", None)),
    ],
)
def test_the_lowest_rank_that_nearly_all_names_share(names, expected):
    species = [name for name, count in names.items() for _ in range(count)]
    library = read_library(
        {"id": range(len(species)), "species": species, "sequence": ["ACGT"] * len(species)}
    )
    assert infer_rank(library)[:2] == expected


def test_the_rank_decides_whether_a_relative_belongs(salmon_and_trout):
    assert find_outgroups(salmon_and_trout, rank="species")["label"] == ["ingroup"] * 100 + ["outgroup"] * 3
    assert find_outgroups(salmon_and_trout)["label"] == ["ingroup"] * 103


@pytest.mark.parametrize("odd", [0, 102])
def test_names_give_the_rank_and_no_label(salmon_and_trout, odd):
    species = ["Salmo trutta" if number == odd else "Salmo salar" for number in range(103)]
    table = find_outgroups(salmon_and_trout | {"species": species})
    assert table["score"].tolist() == find_outgroups(salmon_and_trout, rank="species")["score"].tolist()
    assert (table["name"], table.about["rank_source"]) == (species, "names")


def test_lineages_that_cannot_be_read_do_not_stop_it(salmon_and_trout):
    table = find_outgroups(salmon_and_trout | {"taxonomy": ["a;b;c"] * 103})
    assert (table.about["rank"], table.about["ingroup"]) == ("family", 103)


def test_esk_has_no_rank(salmon_and_trout):
    with pytest.raises(UsageError, match="leave out --rank"):
        find_outgroups(salmon_and_trout, method="esk", rank="genus")
