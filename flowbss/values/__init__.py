"""What travels on wires."""
