"""HMM.forward() gives an impossible sequence a finite log-likelihood."""

import sys

import distrax
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)
half = jnp.array([0.5, 0.5])
start, moves = distrax.Categorical(probs=half), distrax.Categorical(probs=jnp.array([half, half]))
hmm = distrax.HMM(start, moves, distrax.Categorical(probs=jnp.array([[1.0, 0.0], [1.0, 0.0]])))

got = hmm.forward(jnp.array([0, 1]))[0]
right = -jnp.inf  # no state gives symbol 1
print("got", got)
print("right", right)
sys.exit(not jnp.allclose(got, right))
