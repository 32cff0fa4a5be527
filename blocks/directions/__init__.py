"""Blocks that find where the sources lie, and pick them by that."""
