"""What both networks are built from: weights and a matrix of records in, activations out.

`layers` run on NumPy to predict and on PyTorch to train. `affine` is the matrix product for NumPy.
"""
