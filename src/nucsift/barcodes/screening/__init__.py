"""What makes a sequence unsound, whatever its name.

Records go in. Out comes, for each, whether it is `unusable` (empty, too short, not DNA), `off_marker`, or one
of the `pseudogenes` or `chimeras`; `flags` names these. Contaminants show by their names: see `mislabels`.
"""
