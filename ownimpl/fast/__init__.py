"""The compiled twins of the algorithms in `inference/`. `batched`, `short` and `lattice` are the ways in."""
