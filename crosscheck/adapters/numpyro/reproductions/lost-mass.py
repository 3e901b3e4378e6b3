"""Enumeration over scan loses a state that falls 708 nats behind, though it wins in the end."""

import jax.numpy as jnp
import numpyro
from numpyro.contrib import control_flow, funsor
from numpyro.distributions import Categorical, Normal

numpyro.enable_x64()


def model(mean):
    def step(before, value):
        state = numpyro.sample("state", Categorical(jnp.array([[0.5, 0.5], [0.0, 1.0]])[before]))
        return state, numpyro.sample("value", Normal(mean * state, 1.0), obs=value)

    control_flow.scan(step, 0, jnp.array([0.0, 40.0, 0.0, 0.0]))


enumerated = funsor.enum(funsor.config_enumerate(model), -1)
got = funsor.log_density(enumerated, (40.0,), {}, {})[0]
# Staying in state 0 misses one value by 40 deviations. Every other path misses at least two.
right = 4 * jnp.log(0.5) - 800 - 2 * jnp.log(2 * jnp.pi)
print(f"got {got}\nright {right}")
raise SystemExit(not jnp.isclose(got, right))
