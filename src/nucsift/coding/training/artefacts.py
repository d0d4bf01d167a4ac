"""Differences between the classes that a model would learn, and that are not biology."""

from collections.abc import Iterator

import numpy as np

from nucsift.coding.csn.features import longest_orfs
from nucsift.coding.labelled import Labelled
from nucsift.coding.transcripts import with_tails
from nucsift.core.errors import NucsiftError

_LOPSIDED = 0.5
# An mRNA has no ORF to speak of if its longest is under 150 codons and under this share of it.
_SHORT_ORF, _SMALL_SHARE = 450, 0.15


def require_orfs(data: Labelled, code: int) -> None:
    """Refuse a file of mRNAs that the genetic code does not fit: a model would learn scraps of their CDSs."""
    starts, ends, _ = longest_orfs(with_tails(data.batch, code)).T
    lacks_orf = (ends - starts < _SHORT_ORF) & (ends - starts < _SMALL_SHARE * data.batch.lengths)
    for source in np.unique(data.sources[data.is_coding]).tolist():
        if (share := lacks_orf[data.is_coding & (data.sources == source)].mean()) > _LOPSIDED:
            raise NucsiftError(
                f"{data.source_names[source]}: {share:.0%} of these mRNAs have no ORF to speak of in genetic "
                f"code {code}; give their code with --code, or check that they are mRNAs on their own strand"
            )


def find_artefacts(data: Labelled, code: int) -> Iterator[str]:
    batch, is_coding = data.batch, data.is_coding
    start, end, _ = longest_orfs(with_tails(batch, code)).T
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
