"""Which names are taxa, and what their form says of their rank."""

import re
from functools import lru_cache

from nucsift.io.library.lineages import DOMAINS, LONE_WORD, Label

KINGDOMS = (*DOMAINS, "Animalia", "Metazoa", "Fungi", "Plantae", "Viridiplantae", "Chromista", "Protozoa")

# The endings that the codes of nomenclature prescribe. Botany's -idae is a subclass: see `rank_by_ending`.
_ENDINGS = re.compile(
    r"[A-Z][a-z]{2,}(?:(?P<family>(?<!mycet)(?<!bacter)idae|aceae)|(?P<order>iformes|ales)"
    r"|(?P<phylum>mycota|phyta)|(?P<class>mycetes|opsida|phyceae))"
)
_NO_NAME = re.compile(
    r"[\W_]*$|(?:#?n/?a|<na>|nan|none|null|missing|other|root|sp\.?)$|.*(?:incertae[ _]sedis|metagenome)"
    r"|(?:.*[ _])?(?:un(?:known|identified|classified|cultured|assigned|determined)|environmental)(?![a-z])"
    r"|(?-i:phylum|class|order|family|genus)_",
    re.IGNORECASE,
)
_REMARK = re.compile(r" ?\((?:in: .*|[A-Z]{2,3}_[A-Z_]*\d[\w.~]*)\)$")  # NCBI's homonyms, GTDB's genomes.
_OPEN_NOMENCLATURE = re.compile(
    r"(?:^| )(?:(?:spp?|cf|aff|nr|gen|indet|n)(?:\.| |$)|sp\d{1,4}\b|x |(?:bacterium|archaeon|hybrid)\b)"
    r"|[?\N{MULTIPLICATION SIGN}]",
    re.IGNORECASE,
)
_LOWER = "a-zß-öø-ÿ"
_GENUS = rf"(?:Candidatus )?\[?[A-Z][A-Z{_LOWER}-]*[{_LOWER}]\]?"
_EPITHET = re.compile(rf"(?:\([A-Z][a-z]+\) )?([{_LOWER}][{_LOWER}-]+)(?=[ .,;(|]|$)")
_FIRST_WORD = re.compile(rf"({_GENUS})(?:$| (?:\1 )?)")  # CRABS repeats the genus.
_GTDB_EPITHET = re.compile(r"(?:[a-z]+ [A-Z]{1,2}|sp\d{9})$")
_INTERIM_GENUS = re.compile(r"[a-z]{2}\d|^\d+$|[ _]gen\b")
# Words of titles and notes that have the form of a genus or an epithet.
_PLAIN_WORDS = frozenset(
    """
    a adult an and at bacterial barcode bulk by cds chloroplast clade clone cluster collected complete complex
    consensus contig control culture cytochrome diploid dna each egg endophyte endosymbiont eukaryote feature
    field for forward fragment freshwater from fungal fungus gene genes genome genomic group gut haplotype
    in individual internal is isolate isolated its lake large larva leaf length library lineage locus marine
    marker maturase mitochondrial mitochondrion mock morphospecies my natural near negative new node not
    number of on one or oxidase partial plant plastid plate pond positive predicted primer protein putative
    query read reads record reference region replicate reverse ribosomal ribulose river root sample samples
    scaffold sea sediment sensu seq sequence
    sequences similar site small soil species specimen station strain
    subunit symbiont synthetic taxon test tetraploid the this three tissue to transcript trap triploid two
    type variant voucher was water whole with
    """.split()  # noqa: SIM905
)
_LONG_EPITHET = re.compile("[a-z]{6,}")
_NOT_EPITHETS = _PLAIN_WORDS | {"bacterium", "archaeon", "hybrid"}


@lru_cache(maxsize=1 << 18)
def clean_name(name: str) -> str:
    """A name without stray spaces and remarks, or nothing for `NA`, `unidentified` and their kin."""
    name = _REMARK.sub("", " ".join(name.split()).strip("\"'"))
    return "" if _NO_NAME.match(name) else name


@lru_cache(maxsize=1 << 16)
def rank_by_ending(name: str) -> str:
    ending = _ENDINGS.fullmatch(name)
    return ending.lastgroup or "" if ending else ""


@lru_cache(maxsize=1 << 16)
def organism_label(text: str) -> Label:
    """The genus and species with which a text starts; or its first word alone; or nothing."""
    text = " ".join(text.replace("_", " ").split())
    first = _FIRST_WORD.match(text)
    if first is None or first[1].lower() in _PLAIN_WORDS or not clean_name(first[1]):
        return ()
    genus, rest = first[1], text[first.end() :]
    epithet = _EPITHET.match(rest)
    if rank_by_ending(genus) == "family":  # Pimephales is no order.
        return ((LONE_WORD, genus),)
    if re.match(
        r"(?:cf|aff|nr)\.? [a-z]|[x\N{MULTIPLICATION SIGN}] [a-z]|\N{MULTIPLICATION SIGN}[a-z]", rest
    ):
        return (("genus", genus), ("species", ""))
    if epithet is None or _is_plain(epithet) or _OPEN_NOMENCLATURE.search(epithet[1]):
        return ((LONE_WORD, genus),)
    is_hybrid = rest[epithet.end() :].startswith((" x ", " X ", " \N{MULTIPLICATION SIGN}"))
    return (("genus", genus), ("species", "" if is_hybrid else f"{genus} {epithet[1]}"))


def _is_plain(epithet: re.Match[str]) -> bool:
    """A short word that ends the text joins nothing: Tethea or is a moth."""
    return epithet[1] in _PLAIN_WORDS and not (len(epithet[1]) == 2 and epithet.end() == epithet.endpos)


def genus_of(species: str) -> str:
    """The genus of a binomial, or nothing."""
    label = organism_label(species)
    return label[0][1] if len(label) == 2 else ""


def is_interim_genus(name: str) -> bool:
    return name in _PLAIN_WORDS or bool(_INTERIM_GENUS.search(name))


def clean_species(name: str, genus: str) -> tuple[str, bool]:
    """A binomial without subspecies or author, and True; else an informal name, or nothing, and False."""
    spaced = name.replace("_", " ")
    first, _, second = spaced.partition(" ")
    if (
        first == genus
        and _LONG_EPITHET.fullmatch(second)
        and _NOT_EPITHETS.isdisjoint((first.lower(), second))
    ):
        return spaced, True  # The usual case, several times quicker.
    if _OPEN_NOMENCLATURE.search(re.sub(r" (?:f\.? ?sp|ssp|subsp|var)\b(?!.* x ).*", "", spaced)):
        return "", False
    prefix = genus.replace("_", " ").casefold() + " "
    has_genus = spaced.casefold().startswith(prefix)
    if has_genus or (genus and spaced[:1].islower()):
        rest = spaced[len(prefix) :] if has_genus else spaced
        if _GTDB_EPITHET.match(rest) and (rest.startswith("sp") or name[-3:].count("_")):
            return f"{genus} {rest.replace(' ', '_')}", True
        epithet = _EPITHET.match(
            rest.lower() if name.isupper() or (rest.istitle() and rest.isalpha()) else rest
        )
        if epithet and not _is_plain(epithet) and genus.lower() not in _PLAIN_WORDS:
            return f"{genus} {epithet[1]}", True
        return (name if has_genus else f"{genus} {name}"), False
    binomial = dict(organism_label(spaced)).get("species")
    return binomial or name, bool(binomial)
