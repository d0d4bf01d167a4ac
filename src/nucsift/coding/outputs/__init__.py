"""A batch of calls in; what the next step needs, out.

`exports` makes FASTA and GTF, `peer_formats` CPAT's and CPC2's tables, `genes` one call for each gene, and
`overview` the counts that a report shows.
"""
