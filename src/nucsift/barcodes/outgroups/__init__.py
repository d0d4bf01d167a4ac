"""`nucsift outgroups`: barcodes of one taxon in; `ingroup`, `outgroup` or `unscored` for each, out.

`find` is the entry. It sorts the records into aligned `regions`, scores each region by the `default` method
or by `esk`, and fills the table's `rows`. `details` holds the evidence for reports.
"""
