"""A command's result in; an offline HTML page or a JSON summary out. Reports decide nothing.

`write` is the entry. `transcripts`, `outgroups` and `libraries` each choose the parts of a `page`.
"""
