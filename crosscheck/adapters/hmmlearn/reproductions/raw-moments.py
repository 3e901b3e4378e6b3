"""GaussianHMM's fitted variance loses every digit when the data are far from zero."""

import numpy as np
from hmmlearn.hmm import GaussianHMM

got = GaussianHMM(1, covars_prior=0, n_iter=1).fit([[1e8 - 1], [1e8 + 1]]).covars_.item()

right = 1.0  # both values are exact in float64, and 1 away from their mean
print("got  ", got)
print("right", right)
raise SystemExit(0 if np.isclose(got, right) else 1)
