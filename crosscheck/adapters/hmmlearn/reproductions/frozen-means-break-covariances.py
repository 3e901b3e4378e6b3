"""GaussianHMM fits huge variances when params has "c" and no "m"."""

import numpy as np
from hmmlearn.hmm import GaussianHMM

model = GaussianHMM(1, params="stc", init_params="stc", covars_prior=0)
model.means_ = np.array([[0.0]])
got = model.fit([[-1.0], [1.0]]).covars_.item()

right = 1.0  # both values are 1 away from the fixed mean
print("got  ", got)
print("right", right)
raise SystemExit(0 if np.isclose(got, right) else 1)
