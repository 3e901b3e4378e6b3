"""What an upgrade changes: the diff of two runs, and a library's history over its releases."""
