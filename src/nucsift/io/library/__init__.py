"""A barcode library in any layout in; ids, sequences, markers and lineages out.

`read` is the entry, and tells the layout. `headers`, `tables` and `genbank` each give `entries`, whose names
`lineages` and `taxdump` make uniform. `writers` goes the other way.
"""
