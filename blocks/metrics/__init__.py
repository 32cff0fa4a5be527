"""Blocks that score a result."""
