"""Arguments in; files, messages and an exit status out. It calls only the names in `nucsift.__all__`.

`main` is the entry and the one error handler. Each command has a module, and a `run` holds its outputs.
"""
