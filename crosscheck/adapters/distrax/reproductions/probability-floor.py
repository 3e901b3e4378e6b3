"""HMM.forward() raises terms below 1e-15 to 1e-15, which changes the likelihood."""

import sys

import distrax
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)
half = jnp.array([0.5, 0.5])
start, moves = distrax.Categorical(probs=half), distrax.Categorical(probs=jnp.array([half, half]))
hmm = distrax.HMM(start, moves, distrax.Normal(jnp.zeros(2), jnp.ones(2)))

got = hmm.forward(jnp.array([10.0]))[0]
right = -50 - jnp.log(2 * jnp.pi) / 2  # both states are standard normals
print("got", got)
print("right", right)
sys.exit(not jnp.allclose(got, right))
