"""What every analysis shares: sequence batches, result tables, kernels, threads and errors."""
