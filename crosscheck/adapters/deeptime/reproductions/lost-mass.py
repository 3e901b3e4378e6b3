"""The forward pass loses a state that falls far behind, though later data show that it was the right one."""

import sys

import numpy as np
from deeptime.markov.hmm import HiddenMarkovModel

model = HiddenMarkovModel(np.eye(2), np.array([[0.9, 0.1], [0.1, 0.9]]), np.array([0.5, 0.5]))
got = model.compute_observation_likelihood(np.array([0] * 400 + [1] * 800))
# There are two paths, as the state never changes.
right = np.log(0.5) + np.logaddexp(400 * np.log(0.9) + 800 * np.log(0.1), 400 * np.log(0.1) + 800 * np.log(0.9))
print("got", got)
print("right", right)
sys.exit(not np.isclose(got, right))
