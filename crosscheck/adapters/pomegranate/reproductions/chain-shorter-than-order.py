"""MarkovChain.log_probability raises on a sequence that is shorter than the chain's order."""

import math

import torch
from pomegranate.distributions import Categorical, ConditionalCategorical
from pomegranate.markov_chain import MarkovChain

second, later = ConditionalCategorical([torch.full((2, 2), 0.5)]), ConditionalCategorical([torch.full((2, 2, 2), 0.5)])
chain = MarkovChain([Categorical([[0.25, 0.75]]), second, later])
try:
    got = round(chain.log_probability([[[0]]]).item(), 4)
except ValueError as error:
    got = repr(error)

right = round(math.log(0.25), 4)  # the first distribution alone scores the first symbol
print("got  ", got)
print("right", right)
raise SystemExit(0 if got == right else 1)
