"""The tree of a library's taxa, and the classifier that places a sequence in it.

Sequences and their lineages go in, and become an `indexed_library`: `haplotypes`, sorted along the `tree`.
From a query's neighbours, `features` describes the candidate taxa and `classifier` gives each a probability.
"""
