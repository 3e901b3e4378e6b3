"""Repairs of dynamax 1.0.3. Each is only enough to show a cause; the narrower come first."""

import inspect
from types import FunctionType, SimpleNamespace

import jax
import numpy as np

WIDE = np.longdouble  # its exponents reach 1e-4932 on x86


def _stacked(results):
    return jax.tree.map(lambda *leaves: np.array(leaves), *results)


def _scan(step, carry, steps, reverse=False):
    results = {}
    for t in sorted(range(len(jax.tree.leaves(steps)[0])), reverse=reverse):
        carry, results[t] = step(carry, jax.tree.map(lambda table, t=t: table[t], steps))
    return carry, _stacked(results[t] for t in sorted(results))


def _vmap(function, _=0):
    return lambda *tables: _stacked(map(function, *tables))


def widen_exponents(module):
    """Runs the module's own code on numpy's widest floats, behind the same entry points."""
    wide = {**module, "jnp": np, "lax": SimpleNamespace(scan=_scan), "vmap": _vmap}
    for name, function in module.items():
        if getattr(function, "__module__", None) == module["__name__"] and not inspect.isclass(function):
            plain = inspect.unwrap(function)
            wide[name] = FunctionType(plain.__code__, wide, name, plain.__defaults__)

    # JAX clamps an index that is out of bounds, as the filter's last one is.
    wide["get_trans_mat"] = lambda moves, _, t: moves[min(t, len(moves) - 1)] if moves.ndim == 3 else moves

    def entry_point(name, compiled):
        def call(start, moves, logs, *others):
            shapes = jax.eval_shape(lambda *tables: compiled(*tables, *others), start, moves, logs)

            def compute(*tables):
                answer = wide[name](*(np.array(table, dtype=WIDE) for table in tables), *others)
                return jax.tree.map(lambda table, shape: np.array(table, dtype=shape.dtype), answer, shapes)

            return jax.pure_callback(compute, shapes, start, moves, logs, vmap_method="sequential")

        return call

    for name in ("hmm_filter", "hmm_smoother", "hmm_two_filter_smoother", "hmm_fixed_lag_smoother"):
        module[name] = entry_point(name, module[name])


INFERENCE = "hidden_markov_model/inference.py"
REPAIRS = {
    "one-state-raises": [("ssm.py", "self.log_prior(params) + lls.sum()", "lls.sum()")],
    "probability-floor": [(INFERENCE, "eps=1e-15", "eps=0")],
    "smoother-drops-unlikely-states": [
        (INFERENCE, "jnp.isclose(predicted_probs_next, 0.0)", "predicted_probs_next == 0")
    ],
    "impossible-gets-a-score": [
        (INFERENCE, "ll.max()", "jnp.nan_to_num(ll.max(), neginf=0)"),
        (INFERENCE, "jnp.log(norm) +", "jnp.log(norm * new_probs.sum()) +"),
    ],
    "fixed-lag-underflow": [(INFERENCE, "jnp.exp(ll)", "jnp.exp(ll - ll.max())")],
    "lost-mass": [(INFERENCE, "", "mend.widen_exponents(globals())")],
}
