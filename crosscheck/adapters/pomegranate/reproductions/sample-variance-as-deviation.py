"""A diagonal Normal samples with its variance as the standard deviation."""

import torch
from pomegranate.distributions import Normal

torch.manual_seed(0)
got = Normal([0.0], [9.0], covariance_type="diag").sample(100_000).var().item()

right = 9.0  # covs is documented as the variance; that of so many draws has a standard error of 0.04
print("got   a variance of", got)
print("right about", right)
raise SystemExit(0 if abs(got - right) < 0.5 else 1)
