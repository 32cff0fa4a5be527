"""Drawing. Each `draw_` function returns a matplotlib Figure and touches no global state."""
