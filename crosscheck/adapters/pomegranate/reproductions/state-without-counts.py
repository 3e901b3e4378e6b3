"""One step of fit() gives a state that is never visited NaN parameters, and every later score is NaN."""

import math

from pomegranate.distributions import Categorical
from pomegranate.hmm import DenseHMM

states = [Categorical([[0.9, 0.1]]), Categorical([[0.1, 0.9]])]
model = DenseHMM(states, edges=[[0.5, 0.0], [0.25, 0.25]], starts=[1.0, 0.0], ends=[0.5, 0.5], max_iter=1)
X = [[[0], [1]]]
got = model.fit(X).log_probability(X).item()

# State 0 has all the data: each symbol once, one stay and one end. Each of the four is fitted as 1/2.
right = math.log(1 / 16)
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-4 else 1)
