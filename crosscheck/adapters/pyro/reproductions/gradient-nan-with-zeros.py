"""The gradient of DiscreteHMM.log_prob() is NaN when the data rule out one of the initial states."""

import math
import sys

import pyro.distributions as dist
import torch

torch.set_default_dtype(torch.float64)
start, moves = torch.tensor([0.5, 0.5]), torch.eye(2)
logits = torch.tensor([[0.0, 0.0], [-math.inf, 0.0]], requires_grad=True)
hmm = dist.DiscreteHMM(start.log(), moves.log(), dist.Categorical(logits=logits))
hmm.log_prob(torch.tensor([0, 0])).backward()

got = logits.grad[0, 0].item()
right = 1.0  # only state 0 gives symbol 0, and each of the two steps adds 1 - 1/2
print("got", got)
print("right", right)
sys.exit(not math.isclose(got, right, rel_tol=1e-6))
