"""Default models of format 1, as models of today's format that make the same calls."""

import numpy as np

from nucsift.coding.default.model import FIRST, RAW, DefaultModel
from nucsift.io.tensor_files import Tensors

# Format 1 had four bands of GC content. Its first and last are now two each.
_OLD_CLASSES = [0, 1, 0, 1, 2, 3, 4, 5, 6, 7, 6, 7]


def from_format_1(old: Tensors) -> Tensors:
    """New evidence and outputs get zero weights, and the first network stands in for new ones."""
    tensors = {
        **old,
        **{
            name.replace("net.", prefix): old[name][0]
            for prefix in (FIRST, RAW)
            for name in old
            if "net." in name
        },
        "dicodons": old["dicodons"][_OLD_CLASSES],
        "protein_words": np.tile(old["protein_words"], 2),
    }
    migrated = {name: np.zeros(shape, kind) for name, (kind, shape) in DefaultModel.layout().items()}
    for name, tensor in tensors.items():
        migrated[name][tuple(map(slice, tensor.shape))] = tensor
    return migrated
