"""The gradient of a marginalised left-to-right DiscreteMarkovChain is NaN."""

import sys

import numpy as np
import pymc as pm
from pymc_extras import marginalize
from pymc_extras.distributions import DiscreteMarkovChain

with pm.Model() as model:
    mu = pm.Flat("mu")
    P = np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]])
    chain = DiscreteMarkovChain("chain", P=P, init_dist=pm.Categorical.dist(p=[1.0, 0, 0]), shape=(2,))
    pm.Normal("y", mu=mu + chain, observed=np.ones(2))
got = marginalize(model, ["chain"]).compile_dlogp()({"mu": 0.5})[0]
right = 0.5  # step 1 is in state 0 and gives 1 - 0.5; at step 2 the pulls of states 0 and 1 cancel
print("got", got)
print("right", right)
sys.exit(not np.isclose(got, right))
