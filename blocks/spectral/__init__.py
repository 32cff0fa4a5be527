"""Blocks that go between signals and spectrograms."""
