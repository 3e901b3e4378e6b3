"""The gradient of DiscreteHMM.log_prob() leaves out a path that was more than 36 nats behind."""

import math
import sys

import pyro.distributions as dist
import torch

torch.set_default_dtype(torch.float64)
start, moves = torch.tensor([1.0, 0.0]), torch.tensor([[0.5, 0.5], [0.0, 1.0]])
means = torch.tensor([0.0, 10.0], requires_grad=True)
hmm = dist.DiscreteHMM(start.log(), moves.log(), dist.Normal(means, 1.0))
hmm.log_prob(torch.tensor([10.0, 0.0, 0.0])).backward()

got = means.grad[0].item()
right = 10.0  # staying in state 0 wins by over 45 nats, so the slope is the sum of the values
print("got", got)
print("right", right)
sys.exit(not math.isclose(got, right, rel_tol=1e-6))
