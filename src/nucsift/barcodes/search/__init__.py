"""Nearest records, with no profile and without comparing all pairs.

Queries and targets go in, both `packed`. `kmer_index` picks candidates, `trimming` frees a query of adapters
and joins, `pairwise` aligns them and `kriging` weighs them. Each query's `neighbours` come out.
"""
