"""The defaults and choices that the functions and the command line share. It imports nothing."""

# Transcripts.
MODEL = "default"
MODELS = ("default", "csn-paper")
AUTO = "auto"
STRANDS = (AUTO, "forward", "both")
READS = (AUTO, "accurate", "raw")
CUTOFF = 0.5
CODING_FORMAT = "nucsift"
CODING_FORMATS = ("nucsift", "cpat", "cpc2")
ORF_FORMATS = ("gff3", "bed")
CPAT_CUTOFF = 0.364  # CPAT's own, for human.
EPOCHS = {"default": 12, "csn-paper": 60}
SEED = 0

# Outgroups. ESK's alpha is the paper's.
OUTGROUP_METHOD = "default"
ALPHAS = {"default": 0.02, "esk": 0.05}
RANK = "family"
RANKS = ("family", "genus", "species")
ESK_LAYERS = (64, 16)
ESK_LAMBDA1 = 1e-5
ESK_LAMBDA2 = 1e-6
ESK_EPOCHS = 30

# Libraries and queries.
LIBRARY_FORMAT = "sintax"
LIBRARY_FORMATS = ("sintax", "dada2", "qiime2", "table")
CONFIDENCE = 0.5  # A wrong name is taken to cost as much as a missing one.
IDENTIFY_FORMAT = "tsv"
IDENTIFY_FORMATS = ("tsv", "sintax", "qiime2")


def orfs_format(name: str) -> str:
    return "bed" if {"bed", "bed12"}.intersection(name.lower().split(".")[1:][-2:]) else "gff3"
