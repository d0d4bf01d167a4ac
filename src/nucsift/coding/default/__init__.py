"""The default model: transcripts in; the log-odds of coding and the likeliest ORF out.

`candidates` picks a few ORFs, `evidence` measures them, partly against `bloom_filters` of known sequence,
and a `network` weighs them. Where it is unsure, `second_stage` adds slower evidence for further networks.
`starts` says whether the ORF that they believe is cut, and `model` joins all these.
"""
