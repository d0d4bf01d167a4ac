"""DNA barcodes: alignment, neighbours, outgroups, audits and identification."""
