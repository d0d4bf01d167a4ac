"""What must never change a verdict, on simulated families with intruders that are hard to call."""

import random

import pytest
from family_tools import Marker, reverse_complement, text, texts

from nucsift import AutoencoderSettings, find_outgroups

ESK = {"method": "esk", "autoencoder": AutoencoderSettings(layers=(4,), epochs=2)}


@pytest.fixture(params=[(651, 0), (200, 0.3)], ids=["gene", "spacer"])
def records(request):
    marker = Marker(4, *request.param)
    family = marker.family(specimens=2, age=2)
    member = family["genus1_species1_1"]
    strays = {f"stray{i}": marker.evolve(member, 0.03 * i) for i in range(1, 12)}
    return list(texts(family | strays).items())


def verdicts(records, **options):
    table = find_outgroups(records, **options)
    return dict(zip(table["id"], zip(table["label"], table["score"].tolist(), strict=True), strict=True))


@pytest.mark.parametrize("options", [{}, ESK])
@pytest.mark.parametrize("share", [0.3, 1])
def test_order_and_strand(records, options, share):
    chance = random.Random(0)
    turned = [(name, reverse_complement(s) if chance.random() < share else s) for name, s in records]
    assert verdicts(chance.sample(turned, len(turned)), **options) == verdicts(records, **options)


@pytest.mark.parametrize("options", [{}, ESK])
@pytest.mark.parametrize("count", [3, 9, 59])
def test_a_file_given_twice(records, options, count):
    some = [*records[-count:], ("copy", records[-1][1])]
    once, twice = (find_outgroups(some * times, **options)["label"] for times in (1, 2))
    assert twice == once * 2


def test_copies_of_any_record(records):
    copies = [(f"copy{i}", records[-1 if i % 2 else 0][1]) for i in range(500)]
    assert verdicts(records).items() <= verdicts(records + copies).items()


@pytest.mark.parametrize("size", [2, 5, 12])
def test_intruders_are_found_in_groups_of_any_size(size):
    marker = Marker(5)
    family = texts(marker.family(specimens=12))
    sources = [marker.stranger() for _ in range(4)]
    groups = {
        f"x{n}.{i}": text(marker.evolve(gene, 0.003)) for n, gene in enumerate(sources) for i in range(size)
    }
    assert {name for name, (label, _) in verdicts(family | groups).items() if label != "ingroup"} == set(
        groups
    )
