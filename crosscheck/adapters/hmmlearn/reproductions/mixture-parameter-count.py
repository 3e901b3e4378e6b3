"""GMMHMM's aic() and bic() count the mixture weights of one state only."""

import numpy as np
from hmmlearn.hmm import GMMHMM

model = GMMHMM(2, n_mix=2, covariance_type="diag")
model.startprob_, model.transmat_, model.weights_ = np.full(2, 0.5), np.full((2, 2), 0.5), np.full((2, 2), 0.5)
model.means_, model.covars_ = np.arange(4.0).reshape(2, 2, 1), np.ones((2, 2, 1))
X = [[0.0], [3.0]]
score = model.score(X)
got = round(model.aic(X) / 2 + score)  # AIC is 2 * parameters - 2 * score

right = 1 + 2 + 2 + 4 + 4  # the start, the moves, one free weight in each state, the means, the variances
print("got  ", got, "free parameters")
print("right", right)
raise SystemExit(0 if got == right else 1)
