"""Blocks that share each bin and frame out among the sources, and filter by those shares."""
