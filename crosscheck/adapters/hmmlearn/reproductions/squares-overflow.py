"""GaussianHMM squares integer data in their own dtype, which overflows and spoils the variance."""

import numpy as np
from hmmlearn.hmm import GaussianHMM

X = np.array([[0], [20]], dtype=np.uint8)
got = GaussianHMM(1, covars_prior=0, n_iter=1).fit(X).covars_.item()

right = 100.0  # both values are 10 away from their mean
print("got  ", got)
print("right", right)
raise SystemExit(0 if np.isclose(got, right) else 1)
