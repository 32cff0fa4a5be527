"""Running a method's graph on a recording of any length, in memory that does not grow with it."""
