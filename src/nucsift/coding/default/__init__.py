"""The default model: transcripts in; the log-odds of coding and the likeliest ORF out.

`candidates` picks a few ORFs, `evidence` measures them, partly against `bloom_filters` of known sequence,
and the `network` weighs them. `model` joins the three.
"""
