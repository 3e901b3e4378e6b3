"""How far apart two models are, once their states are matched."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from crosscheck.checks.decoding import exact_path
from crosscheck.judging.case import Case
from crosscheck.spec.emission import Emission
from crosscheck.spec.family import Parameter, Role
from crosscheck.spec.model import Model
from crosscheck.spec.tables import Floats, Ints, subscript


class Move(NamedTuple):
    share: float  # of 1 for a probability, of the spread for a mean, and of its own size for the rest
    what: str
    old: float
    new: float


def best_path(case: Case) -> Ints:
    return np.concatenate([exact_path(case, n) for n in range(len(case.fixture.sequences))])


def matching(first: Ints, second: Ints, states: int) -> list[int]:
    """For each state of the first path, the state of the second that makes them agree most. Ties keep the number."""
    together = np.bincount(first * states + second, minlength=states**2).reshape(states, states)
    return linear_sum_assignment(together + np.eye(states) / (states + 1), maximize=True)[1].tolist()


def renumbered(model: Model, order: Sequence[int]) -> Model:
    return model.like(
        {name: each.taking(model.tables[name], "states", order) for name, each in model.parameters.items()}
    )


def largest_move(old: Model, new: Model, among: Collection[str], features: Sequence[str] = ()) -> Move:
    return max(_move(parameter, old, new, features) for name, parameter in old.parameters.items() if name in among)


def _move(parameter: Parameter, old: Model, new: Model, features: Sequence[str]) -> Move:
    """A variance is told as a standard deviation."""
    is_variance, prefix = parameter.role is Role.VARIANCE, "".join(parameter.name.rpartition(".")[:2])
    was, now = (each.emission.nodes.get(prefix, each.emission) for each in (old, new))
    before, after = (
        map(_deviations, (was, now)) if is_variance else (each.tables[parameter.name] for each in (old, new))
    )
    unit = np.ones(before.shape) if parameter.role in (Role.PROBABILITY, Role.SLOPE) else np.minimum(before, after)
    shares = abs(before - after) / np.maximum(_deviations(now) if parameter.role is Role.MEAN else unit, 1e-300)
    index = tuple(int(i) for i in np.unravel_index(shares.argmax(), shares.shape))
    what = parameter.name + subscript(index)
    if is_variance or (parameter.axes[-1] == "features" and parameter.role is not Role.SLOPE):
        noun = parameter.name.removesuffix("s").replace("covariance", "variance").replace("_", " ")
        what = f"state {index[0]}'s {noun.replace('variance', 'standard deviation')}"
        if (features and not prefix) or before.shape[-1] > 1:
            what += f" of {features[index[-1]]!r}" if features and not prefix else f" of feature {index[-1]}"
    return Move(float(shares[index]), what, float(before[index]), float(after[index]))


def _deviations(emission: Emission) -> Floats:
    """In the shape of the means. Angles have 1."""
    if not (variance := emission.with_role(Role.VARIANCE)):
        return emission.tables.get("scales", np.ones(1))
    table, kind = emission.tables[variance.name], emission.covariance_type
    own = np.sqrt(np.diagonal(table, axis1=-2, axis2=-1) if variance.is_matrix else table)
    if kind in ("spherical", "tied"):
        own = np.expand_dims(own, -1 if kind == "spherical" else -2)
    return np.broadcast_to(own, emission.tables[emission.family.location.name].shape)
