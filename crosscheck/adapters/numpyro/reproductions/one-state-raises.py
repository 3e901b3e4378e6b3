"""infer_discrete() raises on a site that has one possible value."""

import jax.numpy as jnp
import numpyro
from numpyro.contrib import funsor
from numpyro.distributions import Categorical, Normal


def model():
    state = numpyro.sample("state", Categorical(jnp.ones(1)))
    numpyro.sample("value", Normal(jnp.zeros(1)[state], 1.0), obs=0.5)
    return state


try:
    got = int(funsor.infer_discrete(funsor.config_enumerate(model), first_available_dim=-1, temperature=0)())
except ValueError as error:
    got = repr(error)
print("got", got)
print("right", 0)  # the only state
raise SystemExit(got != 0)
