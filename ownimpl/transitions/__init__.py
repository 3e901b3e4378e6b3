"""The hidden part of a model. `process.py` holds it, with one kind of transitions, and unrolls it into a `Chain`."""
