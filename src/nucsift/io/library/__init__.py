"""A barcode library in any layout in; ids, sequences, markers and lineages out.

`read` is the entry, and tells the layout. `headers`, `tables` and `flat_files` each give `entries`, whose
labels are as written. `resolve` makes lineages of them, in the light of the whole file: `ranks` works out
the ranks that it does not name, `names` which names are taxa, and `taxdump` fills holes. `writers` goes the
other way.
"""
