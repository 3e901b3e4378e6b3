"""decode(algorithm="map") returns a positive number as the log probability of its path."""

import numpy as np
from hmmlearn.hmm import CategoricalHMM

model = CategoricalHMM(2)
model.startprob_, model.transmat_, model.emissionprob_ = np.full(2, 0.5), np.full((2, 2), 0.5), np.eye(2)
got, _ = model.decode([[0], [1], [0]], algorithm="map")

# Each symbol names its state, so there is one path: a start and two moves, each of probability 1/2.
right = np.log(1 / 8)
print("got  ", got)
print("right", right)
raise SystemExit(0 if np.isclose(got, right) else 1)
