"""StudentT.sample centres its draws on covs, and takes the mean as the degrees of freedom."""

import torch
from pomegranate.distributions import StudentT

torch.manual_seed(0)
got = StudentT(5, means=[10.0], covs=[1.0]).sample(100_000).median().item()

right = 10.0  # a t distribution is symmetric about its mean
print("got   a median of", got)
print("right about", right)
raise SystemExit(0 if abs(got - right) < 0.1 else 1)
