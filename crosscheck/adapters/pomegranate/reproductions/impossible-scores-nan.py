"""An impossible sequence scores NaN, not -inf."""

import math

from pomegranate.distributions import Categorical
from pomegranate.hmm import DenseHMM

states = [Categorical([[1.0, 0.0]]), Categorical([[0.0, 1.0]])]
model = DenseHMM(states, edges=[[0.25, 0.25], [0.25, 0.25]], starts=[1.0, 0.0], ends=[0.5, 0.5])
got = model.log_probability([[[1], [0]]]).item()

right = -math.inf  # every path starts in state 0, which cannot emit a 1
print("got  ", got)
print("right", right)
raise SystemExit(0 if got == right else 1)
