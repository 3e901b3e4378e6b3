"""Training, one method a file."""
