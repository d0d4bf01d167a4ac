"""Alignment to a profile, for `outgroups`.

Unaligned records of one marker go in. `profile` learns the marker from them, `align` lays each record on its
columns, and a matrix of `sites` comes out. `pair_counts` compares the rows of that matrix.
"""
