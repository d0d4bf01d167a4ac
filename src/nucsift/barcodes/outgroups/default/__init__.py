"""The default method: an aligned region in, a score for each distinct sequence out."""
