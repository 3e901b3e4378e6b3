"""One step of fit() gives a NaN variance to a state whose share of the data is below 1e-23."""

from pomegranate.distributions import Normal
from pomegranate.hmm import DenseHMM

usual, rare = Normal([0.0], [1.0], covariance_type="diag"), Normal([0.0], [1.0], covariance_type="diag")
model = DenseHMM([usual, rare], edges=[[0.5, 0.0], [0.0, 0.5]], starts=[1.0, 1e-25], ends=[0.5, 0.5], max_iter=1)
model.fit([[[1.0], [3.0]]])
got = rare.covs.item()

right = 1.0  # the rare state has the same share of both values, 1e-25, and each is 1 away from their mean
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-3 else 1)
