"""MaximumLikelihoodHMM gives NaN output probabilities to a state that the data never visit."""

import sys

import numpy as np
from deeptime.markov.hmm import HiddenMarkovModel, MaximumLikelihoodHMM

guess = HiddenMarkovModel(np.full((2, 2), 0.5), np.array([[0.5, 0.5, 0], [0, 0, 1]]))
estimator = MaximumLikelihoodHMM(guess, lagtime=1, reversible=False, maxit=1)
got = estimator.fit([np.array([0, 1, 0])]).fetch_model().output_probabilities[1]
print("got", got)
print("right any row that sums to 1")  # the data say nothing of state 1
sys.exit(not np.isclose(got.sum(), 1))
