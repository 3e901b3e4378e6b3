"""A SparseHMM that is given no ends scores every sequence -inf, though omitted ends are documented as uniform."""

import math

from pomegranate.distributions import Categorical
from pomegranate.hmm import SparseHMM

a, b = Categorical([[0.9, 0.1]]), Categorical([[0.1, 0.9]])
model = SparseHMM([a, b], edges=[[a, b, 1.0], [b, a, 1.0]], starts=[1.0, 0.0])
got = model.log_probability([[[0], [1]]]).item()

right = math.log(0.9 * 0.9 * 0.5)  # the only path is a, b; a uniform end is 1/2, as in DenseHMM
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-4 else 1)
