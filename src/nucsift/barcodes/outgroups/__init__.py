"""`nucsift outgroups`: barcodes of one taxon in; `ingroup`, `outgroup` or `unscored` for each, out.

`find` is the entry, and settles the `rank`. `judge` sorts the records' `uniques` into aligned `regions`,
scores each by the `default` method or by `esk`, adds what is `unsound`, and fills the table's `rows`.
`details` holds the evidence for reports.
"""
