"""Blocks that find who sounds when, and that hold sources to that."""
