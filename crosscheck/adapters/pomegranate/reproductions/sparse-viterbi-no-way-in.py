"""SparseHMM.viterbi raises when a state has no incoming edge."""

from pomegranate.distributions import Categorical
from pomegranate.hmm import SparseHMM

first, rest = Categorical([[0.9, 0.1]]), Categorical([[0.1, 0.9]])
model = SparseHMM([first, rest], edges=[[first, rest, 1.0], [rest, rest, 0.5]], starts=[1.0, 0.0], ends=[0.0, 0.5])
try:
    got = model.viterbi([[[0], [1], [1]]])[0].tolist()
except IndexError as error:
    got = repr(error)

right = [0, 1, 1]  # the only path of three steps
print("got  ", got)
print("right", right)
raise SystemExit(0 if got == right else 1)
