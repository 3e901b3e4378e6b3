"""hmm_smoother leaves out a state that is predicted at less than 1e-8, even when the data all but prove it."""

import math

import jax.numpy as jnp
from dynamax.hidden_markov_model import hmm_smoother

start, moves = jnp.array([1 - 1e-9, 1e-9]), jnp.eye(2)
log_likelihoods = jnp.array([[0.0, 0.0], [-30.0, 0.0]])
got = float(hmm_smoother(start, moves, log_likelihoods).smoothed_probs[0, 1])

# The state never changes, so there are two paths: state 1 with weight 1e-9, and state 0 with about exp(-30).
right = 1e-9 / (1e-9 + (1 - 1e-9) * math.exp(-30))
print("got  ", got, "for state 1 at the first step")
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-4 else 1)
