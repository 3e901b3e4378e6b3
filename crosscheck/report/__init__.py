"""One module a format. Each reads a run's record, and starts no library."""
