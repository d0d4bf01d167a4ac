"""`nucsift audit`: a library in; a verdict on each record's label, out.

`check` is the entry. It scores the labels of each marker, and `verdicts` puts the scores into words.
"""
