"""A recording of any length in, its sources out: as files or as arrays."""
