"""HMM.forward_backward() gives posteriors of 0 when length is less than the array's."""

import sys

import distrax
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)
half = jnp.array([0.5, 0.5])
start, moves = distrax.Categorical(probs=half), distrax.Categorical(probs=jnp.array([half, half]))
hmm = distrax.HMM(start, moves, distrax.Categorical(probs=jnp.array([[0.9, 0.1], [0.1, 0.9]])))

got = hmm.forward_backward(jnp.array([0, 1, 0]), length=2)[2][:2].ravel()
right = jnp.array([0.9, 0.1, 0.1, 0.9])  # the states are independent, so each step follows its own symbol
print("got", got)
print("right", right)
sys.exit(not jnp.allclose(got, right))
