"""Blocks that learn separating filters in the time domain."""
