"""Transcripts in; for each, coding or non-coding, and its ORF, out.

`classify` is the entry. It reads `inputs`, trims them to `transcripts`, has a model (`default` or `csn`)
score them, and makes `calls`, which `outputs` writes. `training` fits models to `labelled` transcripts, and
`evaluate` measures them. The shipped models are in `models/`.
"""
