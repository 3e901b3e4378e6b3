"""One step of fit() gives a state that is never visited a NaN mean, and a row of zeros in transmat_."""

import numpy as np
from hmmlearn.hmm import GaussianHMM

model = GaussianHMM(2, init_params="", n_iter=1)
model.startprob_, model.transmat_ = np.array([1.0, 0.0]), np.array([[1.0, 0.0], [0.5, 0.5]])
model.means_, model.covars_ = np.array([[0.0], [5.0]]), np.ones((2, 1))
model.fit([[1.0], [2.0], [3.0]] * 3)
means, sums = model.means_.ravel(), model.transmat_.sum(axis=1)

# State 0 has all the data. They say nothing of state 1, so any valid parameters will do for it.
print(f"got   means {means}, and rows of transmat_ that sum to {sums}")
print("right means of 2 and any finite number, and rows that sum to 1")
raise SystemExit(0 if np.isclose(means[0], 2) and np.isfinite(means[1]) and np.allclose(sums, 1) else 1)
