"""With implementation="scaling", a state that falls 745 nats behind is lost, and the score is far too low."""

import numpy as np
from hmmlearn.hmm import GaussianHMM

model = GaussianHMM(2, implementation="scaling")
model.startprob_, model.transmat_ = np.array([1.0, 0.0]), np.array([[0.5, 0.5], [0.0, 1.0]])
model.means_, model.covars_ = np.array([[0.0], [10.0]]), np.ones((2, 1))
got = model.score(np.array([0.0] + [10.0] * 16 + [0.0] * 20)[:, None])

# The path that stays in state 0 pays 50 nats for each 10. All the others together add under 1e-21 of it.
right = 36 * np.log(0.5) - 16 * 50 - 37 / 2 * np.log(2 * np.pi)
print("got  ", got)
print("right", right)
raise SystemExit(0 if np.isclose(got, right) else 1)
