"""Under enumeration over scan, a transition of probability 0 makes the gradient NaN."""

import jax
import jax.numpy as jnp
import numpyro
from numpyro.contrib import control_flow, funsor
from numpyro.distributions import Categorical, Normal

numpyro.enable_x64()


def model(mean):
    def step(before, value):
        state = numpyro.sample("state", Categorical(jnp.array([[0.5, 0.5], [0.0, 1.0]])[before]))
        return state, numpyro.sample("value", Normal(jnp.full(2, mean)[state], 1.0), obs=value)

    control_flow.scan(step, 0, jnp.array([1.0, 1.0, 1.0]))


enumerated = funsor.enum(funsor.config_enumerate(model), -1)
got = jax.grad(lambda mean: funsor.log_density(enumerated, (mean,), {}, {})[0])(0.0)
right = 3.0  # both states have this mean, so the slope is the sum of the values
print(f"got {got}\nright {right}")
raise SystemExit(not jnp.isclose(got, right))
