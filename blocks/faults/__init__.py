"""Blocks for recordings in which something goes wrong part of the way."""
