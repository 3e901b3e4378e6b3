"""GMMHMM gives an infinite variance to a component whose share of the data is below 1e-16."""

import numpy as np
from hmmlearn.hmm import GMMHMM

model = GMMHMM(1, n_mix=2, params="c", init_params="stw", n_iter=1)
model.means_, model.covars_ = np.array([[[0.0], [10.0]]]), np.ones((1, 2, 1))
got = model.fit([[-1.0], [1.0]]).covars_[0, 1, 0]

# The component at 10 has a share of exp(-60) in the value 11 away, and of exp(-40) in the value 9 away.
right = np.average([11**2, 9**2], weights=np.exp([-60, -40]))
print("got  ", got)
print("right", right)
raise SystemExit(0 if np.isclose(got, right) else 1)
