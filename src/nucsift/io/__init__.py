"""Files and Python objects in, batches of sequences out; tables and tensors in, files out. Knows no model.

Every input is opened by `files`, and every text but FASTA is split by `lines`.
"""
