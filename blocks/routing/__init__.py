"""Blocks that send a value down one branch of a graph, and join the branches again."""
