"""Blocks that learn a demixing matrix for each bin."""
