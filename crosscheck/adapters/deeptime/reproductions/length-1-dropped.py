"""MaximumLikelihoodHMM leaves sequences of one step out of the fit."""

import sys

import numpy as np
from deeptime.markov.hmm import HiddenMarkovModel, MaximumLikelihoodHMM

guess = HiddenMarkovModel(np.full((2, 2), 0.5), np.eye(2))  # each state shows itself
data = [np.array([0, 1, 0]), np.array([1])]
got = MaximumLikelihoodHMM(guess, lagtime=1, reversible=False).fit(data).fetch_model().initial_distribution
right = [0.5, 0.5]  # one sequence starts in each state
print("got", got)
print("right", right)
sys.exit(not np.allclose(got, right))
