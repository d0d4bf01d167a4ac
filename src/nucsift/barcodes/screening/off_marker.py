"""Records that are not the marker which the rest of a library is."""

import numpy as np

from nucsift.barcodes.search.neighbours import Neighbours, pair_identities
from nucsift.barcodes.search.packed import Packed
from nucsift.core.arrays import Bools, spread
from nucsift.core.components import connected_components

# A marker is conserved if this share of pairs from far apart in the taxonomy can be aligned.
_SAMPLED_PAIRS, _CONSERVED_SHARE = 200, 0.25
SHORTEST_JUDGED = 100  # A shorter sequence cannot show that it is a distant relative.


def find_off_marker(packed: Packed, neighbours: Neighbours) -> Bools:
    """Sequences in a small group that is homologous to nothing outside it, though the rest mostly are.

    Where distant taxa's sequences cannot be aligned anyway, as with ITS, none is found.
    """
    targets = neighbours.targets
    is_full = targets[:, targets.shape[1] // 2] >= 0
    rows, columns = np.nonzero((targets >= 0) & ~is_full[:, None])
    group = connected_components(rows, targets[rows, columns], len(targets))
    sizes = np.bincount(group)[group]
    # A genome's own search is spent on its other genes, but the marker's records find it.
    is_linked = np.append(is_full, False)
    is_linked[targets[is_full]] = True
    is_foreign: Bools = (np.bincount(group, is_linked[:-1])[group] == 0) & (
        (10 * sizes <= len(targets)) | (sizes == 1)
    )
    is_foreign &= packed.lengths >= SHORTEST_JUDGED
    return is_foreign & (is_foreign.any() and is_conserved(packed, ~is_foreign))


def is_conserved(packed: Packed, is_member: Bools) -> bool:
    sample = spread(np.flatnonzero(is_member), _SAMPLED_PAIRS)
    identities = pair_identities(packed.take(sample), packed, np.roll(sample, len(sample) // 2))
    return bool(np.count_nonzero(~np.isnan(identities)) >= _CONSERVED_SHARE * len(sample) > 0)
