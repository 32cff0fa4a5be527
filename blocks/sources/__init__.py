"""Blocks that read or make signals."""
