"""GMMHMM fits the wrong spherical variance unless n_mix equals the number of features."""

import numpy as np
from hmmlearn.hmm import GMMHMM

model = GMMHMM(1, n_mix=1, covariance_type="spherical")
model.fit([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])
got = model.covars_.item()

right = 1.0  # there is one Gaussian, and every value is 1 away from its mean of 0
print("got  ", got)
print("right", right)
raise SystemExit(0 if np.isclose(got, right) else 1)
