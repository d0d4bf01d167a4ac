"""Fitting models. Only `loop` imports PyTorch."""
