"""Blocks that separate a mixture that has no delays."""
