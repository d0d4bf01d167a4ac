"""The default method: an aligned region in, a score for each unique sequence out.

`scores` is the entry. The ingroup is summed up as clusters, `evidence` says how far each lies from the
others, and the `network` weighs that against the set as a whole. `training/outgroups_model.py` fits it.
"""
