"""Graphs: their files, their validation, and running them."""
