"""What every analysis shares, and what knows no file format.

Sequences go into an analysis as a batch (`sequences`), and results come out as a `table`. In between are
kernels (`jit`, `kernel_cache`, `intrinsics`) on a thread pool (`parallel`).
"""
