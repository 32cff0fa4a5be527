"""Blocks that mix sources as microphones would hear them."""
