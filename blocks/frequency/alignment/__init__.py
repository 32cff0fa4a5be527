"""Blocks that put each source on one output in every bin."""
