"""The Class Similarity Network as published: transcripts in; the log-odds of coding and the longest ORF out.

`features` are the paper's 84, `network` is its architecture, and `model` is an ensemble of three.
"""
