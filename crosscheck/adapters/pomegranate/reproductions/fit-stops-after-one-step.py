"""When ends is omitted, fit() can stop after one step, far from convergence."""

import math

from pomegranate.distributions import Categorical
from pomegranate.hmm import DenseHMM

states = [Categorical([[0.7, 0.3]]), Categorical([[0.3, 0.7]])]
model = DenseHMM(states, edges=[[0.5, 0.5], [0.5, 0.5]], starts=[0.5, 0.5])
X = [[[0], [1]] * 10]
got = model.fit(X).log_probability(X).item()

# EM from here gives each state one symbol. All is then certain but that state 1 goes on 9 times and ends once.
right = 9 * math.log(0.9) + math.log(0.1)
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < model.tol else 1)
