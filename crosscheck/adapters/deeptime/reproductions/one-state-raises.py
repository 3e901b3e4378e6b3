"""GaussianOutputModel refuses a model of one state."""

import sys

from deeptime.markov.hmm import GaussianOutputModel

try:
    got = GaussianOutputModel(1, means=[0.0], sigmas=[1.0]).n_hidden_states
except ValueError as error:
    got = repr(error)
right = 1  # both arguments are one-dimensional, with a value for each state
print("got", got)
print("right", right)
sys.exit(got != right)
