"""hmm_filter raises probabilities below 1e-15 to 1e-15, which can make the log-likelihood far too high."""

import math

import jax.numpy as jnp
from dynamax.hidden_markov_model import hmm_filter

start, moves = jnp.array([1.0, 0.0]), jnp.array([[0.5, 0.5], [0.0, 1.0]])
log_likelihoods = jnp.array([[0.0, -50.0], [-50.0, 0.0], [0.0, -50.0], [0.0, -50.0]])
got = float(hmm_filter(start, moves, log_likelihoods).marginal_loglik)

# The path that stays in state 0 pays 50 nats once. The other three pay at least twice, and add under 1e-21 of it.
right = 3 * math.log(0.5) - 50
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-3 else 1)
