"""A StudentT is fitted as if it were a Normal, so a step of EM can lower the likelihood."""

import torch
from pomegranate.distributions import StudentT
from pomegranate.hmm import DenseHMM

# The density takes covs as the squared scale. With 3 degrees of freedom and a location of 0, the likelihood
# peaks where the mean of 4 x^2 / (3 covs + x^2) is 1. For these data that is at covs = 3.
X = torch.tensor([[-3.0], [0.0], [0.0], [3.0]])
state = StudentT(3, means=[0.0], covs=[3.0])
before = state.log_probability(X).sum().item()
DenseHMM([state], edges=[[0.75]], starts=[1.0], ends=[0.25], max_iter=1).fit(X[None])
after = state.log_probability(X).sum().item()

print(f"got   covs {state.covs.item()}, and a log-likelihood of {after}")
print(f"right covs 3.0, and a log-likelihood of {before}, as before the step")
raise SystemExit(0 if after > before - 1e-4 else 1)
