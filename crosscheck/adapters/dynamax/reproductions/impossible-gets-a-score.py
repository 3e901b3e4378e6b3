"""hmm_filter gives an impossible sequence a finite log-likelihood."""

import jax.numpy as jnp
from dynamax.hidden_markov_model import hmm_filter

start, moves = jnp.array([1.0, 0.0]), jnp.eye(2)
log_likelihoods = jnp.log(jnp.array([[1.0, 0.0], [0.0, 1.0]]))
got = float(hmm_filter(start, moves, log_likelihoods).marginal_loglik)

right = -jnp.inf  # the chain never leaves state 0, which cannot emit the second observation
print("got  ", got)
print("right", right)
raise SystemExit(0 if got == right else 1)
