"""fit_em raises on a model of one state."""

import jax.numpy as jnp
from dynamax.hidden_markov_model import CategoricalHMM

hmm = CategoricalHMM(num_states=1, emission_dim=1, num_classes=2)
params, props = hmm.initialize(
    initial_probs=jnp.ones(1), transition_matrix=jnp.ones((1, 1)), emission_probs=jnp.array([[[0.9, 0.1]]])
)
try:
    fitted, _ = hmm.fit_em(params, props, jnp.array([[0], [1]]), num_iters=1, verbose=False)
    got = [round(p, 4) for p in fitted.emissions.probs.ravel().tolist()]
except ValueError as error:
    got = repr(error)

right = [0.5, 0.5]  # each symbol is seen once, and the prior treats them alike
print("got  ", got)
print("right", right)
raise SystemExit(0 if got == right else 1)
