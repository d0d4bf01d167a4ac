"""Which labels of a library are wrong, for `audit` and `identify`.

An indexed library goes in. `leave_one_out` classifies each haplotype without itself, `conflicts` lists the
labels that this contradicts, and `scoring` tells the wrong ones from a marker's natural discord.
"""
