"""A state that falls 104 nats behind (745 in float64) is lost, and the score is far too low."""

import math

from pomegranate.distributions import Normal
from pomegranate.hmm import DenseHMM

states = [Normal([0.0], [[1.0]]), Normal([10.0], [[1.0]])]
model = DenseHMM(states, edges=[[0.25, 0.25], [0.0, 0.5]], starts=[1.0, 0.0], ends=[0.5, 0.5])
got = model.log_probability([[[0.0]] + [[10.0]] * 3 + [[0.0]] * 5]).item()

# The path that stays in state 0 pays 50 nats for each 10. All the others together add under 1e-21 of it.
right = 8 * math.log(0.25) + math.log(0.5) - 3 * 50 - 9 / 2 * math.log(2 * math.pi)
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-2 else 1)
