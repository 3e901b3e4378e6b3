"""sequence.viterbi returns a path that takes a transition of probability 0."""

import sys

import librosa
import numpy as np

prob = np.array([[1, 1e-200, 1e-200], [0, 1, 1]])
got = librosa.sequence.viterbi(prob, np.eye(2), p_init=np.array([1.0, 0.0])).tolist()
right = [0, 0, 0]  # the only possible path: it starts in state 0, and cannot leave
print("got", got)
print("right", right)
sys.exit(got != right)
