"""Differences between the classes that a model would learn, and that are not biology."""

from collections.abc import Iterator

import numpy as np

from nucsift.coding.csn.features import longest_orfs
from nucsift.coding.labelled import Labelled
from nucsift.coding.transcripts import Transcripts

_LOPSIDED = 0.5


def find_artefacts(data: Labelled) -> Iterator[str]:
    batch, is_coding = data.batch, data.is_coding
    start, end, _ = longest_orfs(Transcripts(batch.codes, batch.offsets[:-1], batch.offsets[1:])).T
    bare = np.mean((end - start == batch.lengths)[is_coding])
    if bare > _LOPSIDED:
        yield f"{bare:.0%} of the mRNAs are bare CDSs, unlike real input; give transcripts with their UTRs"
    if is_coding.all():
        return
    if np.median((end - start)[is_coding]) < np.median((end - start)[~is_coding]):
        yield "the non-coding class has the longer ORFs; are --coding and --noncoding swapped?"
    (short_mrna, long_mrna), (short_other, long_other) = (
        np.percentile(batch.lengths[rows], [5, 95]) for rows in (is_coding, ~is_coding)
    )
    if short_mrna > long_other or short_other > long_mrna:
        yield "the classes hardly overlap in length, which the model will learn; give lncRNAs, not small RNAs"
    gapped = [float(np.mean(batch.missing_counts[rows] > 0)) for rows in (is_coding, ~is_coding)]
    if abs(gapped[0] - gapped[1]) > _LOPSIDED:
        yield "N occurs in {:.0%} of the mRNAs and {:.0%} of the others; take both from one assembly".format(
            *gapped
        )
