"""Calls in the columns of CPAT and CPC2, for the tools that expect them."""

import numpy as np

from nucsift.coding.calls import Calls
from nucsift.coding.model_file import load_model
from nucsift.coding.orfs import HAS_START, HAS_STOP, translate
from nucsift.coding.outputs.protein import fickett_scores, hexamer_scores, isoelectric_points
from nucsift.core.table import Table


def cpat_table(calls: Calls) -> Table:
    """CPAT 3's best-ORF table. As there, an ORF on the other strand starts after it ends."""
    orfs = calls.orf_sequences(np.arange(len(calls.batch)))
    starts, ends = calls.orf_bounds()
    return Table(
        {
            "seq_ID": calls.batch.ids,
            "ID": [f"{name}_ORF_1" for name in calls.batch.ids],
            "mRNA": calls.batch.lengths,
            "ORF_strand": np.where(calls.is_reverse, "-", "+").tolist(),
            "ORF_frame": (calls.orfs.starts % 3 + 1) * calls.has_orf,
            "ORF_start": np.where(calls.is_reverse, ends, starts + 1) * calls.has_orf,
            "ORF_end": np.where(calls.is_reverse, starts + 1, ends) * calls.has_orf,
            "ORF": orfs.lengths,
            "Fickett": fickett_scores(orfs).round(4),
            "Hexamer": hexamer_scores(orfs, load_model().tensors["dicodons"]).round(4),
            "Coding_prob": calls.probability,
        }
    )


def cpc2_table(calls: Calls) -> Table:
    """CPC2's table. As there, a peptide's length counts its stop, and Fickett is the transcript's."""
    orfs = calls.orf_sequences(np.arange(len(calls.batch)))
    return Table(
        {
            "#ID": calls.batch.ids,
            "transcript_length": calls.batch.lengths,
            "peptide_length": orfs.lengths // 3,
            "Fickett_score": fickett_scores(calls.batch.reverse_complement(calls.is_reverse)).round(4),
            "pI": isoelectric_points(translate(orfs, calls.codes)).round(4),
            "ORF_integrity": np.where(calls.orfs.kinds == HAS_START + HAS_STOP, 1, -1),
            "coding_probability": calls.probability,
            "label": calls.label_names,
        }
    )


PEER_TABLES = {"cpat": cpat_table, "cpc2": cpc2_table}
