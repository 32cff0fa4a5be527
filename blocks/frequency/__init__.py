"""Blocks that separate a spectrogram, and that settle its order and scale."""
