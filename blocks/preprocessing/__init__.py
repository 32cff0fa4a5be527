"""Blocks that cut, filter, centre and whiten."""
