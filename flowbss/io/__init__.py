"""Files: audio, tables and demixers, and how a run's files reach their folder."""
