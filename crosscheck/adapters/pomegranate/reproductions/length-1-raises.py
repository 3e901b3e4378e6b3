"""DenseHMM.predict_proba raises on a sequence of one step."""

from pomegranate.distributions import Categorical
from pomegranate.hmm import DenseHMM

states = [Categorical([[0.9, 0.1]]), Categorical([[0.3, 0.7]])]
model = DenseHMM(states, edges=[[0.25, 0.25], [0.25, 0.25]], starts=[0.5, 0.5], ends=[0.5, 0.5])
try:
    got = [round(p, 4) for p in model.predict_proba([[[0]]]).flatten().tolist()]
except RuntimeError as error:
    got = repr(error)

right = [0.75, 0.25]  # the states start and end alike, so they stand as 0.9 to 0.3
print("got  ", got)
print("right", right)
raise SystemExit(0 if got == right else 1)
