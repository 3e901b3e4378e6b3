"""hmm_fixed_lag_smoother returns probabilities that are all zero for the step before an outlier."""

import jax.numpy as jnp
from dynamax.hidden_markov_model import hmm_fixed_lag_smoother
from jax.scipy.stats import norm

start, moves = jnp.full(2, 0.5), jnp.full((2, 2), 0.5)
log_likelihoods = norm.logpdf(jnp.array([[0.5], [20.0]]), loc=jnp.array([0.0, 1.0]))
got = hmm_fixed_lag_smoother(start, moves, log_likelihoods, window_size=2).smoothed_probs[-1, 0]

# The first value is midway between the means. With these moves, the second says nothing of the first state.
right = jnp.array([0.5, 0.5])
print("got  ", got)
print("right", right)
raise SystemExit(0 if jnp.allclose(got, right) else 1)
