"""GTF, GFF3 and BED12 in; transcript models out.

`read` gathers the lines of each transcript, `attributes` parses their last column, and `model` puts the exons
in order.
"""
