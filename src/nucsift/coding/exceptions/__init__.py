"""Transcripts that break the rules which a model reads by. They are found one by one, whatever the model.

Transcripts go in. `mitochondrial` gives the ORFs of mRNAs in a mitochondrial code, `selenocysteine` the TGAs
that are no stops, and `repeats` the ORFs that are only a simple repeat. The first two go by `known_proteins`.
"""
