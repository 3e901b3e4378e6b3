"""depmixS4, an R package."""
