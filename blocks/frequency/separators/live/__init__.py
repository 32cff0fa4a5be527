"""The parts of `online_auxiva`."""
