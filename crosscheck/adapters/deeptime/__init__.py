"""The hidden Markov models of deeptime."""
