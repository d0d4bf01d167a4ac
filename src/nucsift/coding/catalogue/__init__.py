"""What a transcript is, beyond its label.

`positions` places it among known genes, on the arrays of `loci`; `known` reads these and names the result.
`structural` knows rRNA and its kin, and `biotypes` draws the conclusion.
"""
