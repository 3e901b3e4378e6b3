"""PyMC, with a Markov chain that pymc-extras marginalises."""
