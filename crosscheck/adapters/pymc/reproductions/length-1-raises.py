"""A marginalised DiscreteMarkovChain of one step raises."""

import sys

import numpy as np
import pymc as pm
from pymc_extras import marginalize
from pymc_extras.distributions import DiscreteMarkovChain

with pm.Model() as model:
    mu = pm.Flat("mu")
    P = np.array([[0.5, 0.5], [0.5, 0.5]])
    chain = DiscreteMarkovChain("chain", P=P, init_dist=pm.Categorical.dist(p=[0.5, 0.5]), shape=(1,))
    pm.Normal("y", mu=mu + chain, observed=np.ones(1))
right = -0.125 - np.log(2 * np.pi) / 2  # the value is half a deviation from both means
try:
    got = marginalize(model, ["chain"]).compile_logp()({"mu": 0.5})
except (ValueError, IndexError) as error:
    got = repr(error)[:100]
print("got", got)
print("right", right)
sys.exit(isinstance(got, str) or not np.isclose(got, right))
