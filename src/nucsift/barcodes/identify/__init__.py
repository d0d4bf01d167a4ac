"""`nucsift identify`: queries and a reference library in; each query's name, as far as it is sure, out.

`queries` is the entry. A `reference` is indexed and goes through `calibration` once, and can be kept as a
`reference_file`. `naming` then handles a block of queries at a time.
"""
