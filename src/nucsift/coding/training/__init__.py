"""Labelled transcripts in; a model and its held-out figures out.

`train` is the entry. It splits `examples` into `folds`, and fits the `default` model (its `tables`, then its
networks, on `augmentation` too) or the `paper`'s. Only `loop` imports PyTorch.
"""
