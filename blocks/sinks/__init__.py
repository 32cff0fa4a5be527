"""Blocks that write files."""
