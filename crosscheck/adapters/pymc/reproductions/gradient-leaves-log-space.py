"""The gradient of a marginalised DiscreteMarkovChain is NaN on 800 ordinary steps."""

import sys

import numpy as np
import pymc as pm
from pymc_extras import marginalize
from pymc_extras.distributions import DiscreteMarkovChain

with pm.Model() as model:
    mu = pm.Flat("mu")
    P = np.array([[0.5, 0.5], [0.5, 0.5]])
    chain = DiscreteMarkovChain("chain", P=P, init_dist=pm.Categorical.dist(p=[0.5, 0.5]), shape=(800,))
    pm.Normal("y", mu=mu + chain, observed=np.ones(800))
got = marginalize(model, ["chain"]).compile_dlogp()({"mu": 0.5})[0]
right = 0.0  # the states' means, 0.5 and 1.5, lie evenly about the data, so their pulls cancel
print("got", got)
print("right", right)
sys.exit(not np.isclose(got, right, atol=1e-6))
