"""DiscreteHMM.log_prob() loses a state that falls 745 nats behind, though it wins in the end."""

import math
import sys

import pyro.distributions as dist
import torch

torch.set_default_dtype(torch.float64)
start, moves = torch.tensor([1.0, 0.0]), torch.tensor([[0.5, 0.5], [0.0, 1.0]])
hmm = dist.DiscreteHMM(start.log(), moves.log(), dist.Normal(torch.tensor([0.0, 40.0]), 1.0))

got = hmm.log_prob(torch.tensor([40.0, 0.0, 0.0])).item()
# Staying in state 0 misses one value by 40 deviations. Every other path misses at least two.
right = 3 * math.log(0.5) - 800 - 3 * math.log(2 * math.pi) / 2
print("got", got)
print("right", right)
sys.exit(not math.isclose(got, right, rel_tol=1e-6))
