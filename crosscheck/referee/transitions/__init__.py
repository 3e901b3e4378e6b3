"""One kind a file, under the kind's own name: its matrices, and its refit from counted moves."""
