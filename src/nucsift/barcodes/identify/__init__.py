"""`nucsift identify`: queries and a reference library in; each query's name, as far as it is sure, out.

`queries` is the entry. A library's `records` become a `reference`, which goes through `calibration` once, and
can be kept as a `reference_file`. `placing` searches for the queries, from which the `new_share` is learned.
`naming` then handles a block of them at a time.
"""
