"""ESK as published (Jin et al. 2021, Symmetry 13:1599).

An aligned region goes in. `scores` fits the `autoencoder` to it, and each distinct sequence's reconstruction
error comes out, with the `density` that sets the threshold.
"""
