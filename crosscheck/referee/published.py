"""Published figures, worked out again by the referee."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from pydantic import JsonValue

from crosscheck.referee import Referee
from crosscheck.referee.balls import log, normalised, to_floats
from crosscheck.referee.decoding import best_paths, path_probability
from crosscheck.referee.inference import Lattice
from crosscheck.referee.rules import Rules
from crosscheck.referee.stationary import stationary
from crosscheck.spec.fixture import Figure, Fixture
from crosscheck.spec.model import Model

# A figure printed in full from float64 code is right when this share of it is.
FLOAT_PRINT = 1e-11

QUANTITIES: dict[str, Callable[[Lattice, Figure], object]] = {
    "likelihood": lambda lattice, _: lattice.likelihood,
    "log_likelihood": lambda lattice, _: log(lattice.likelihood),
    "negative_log_likelihood": lambda lattice, _: -log(lattice.likelihood),
    "joint": lambda lattice, figure: path_probability(lattice, figure.path or []),
    "viterbi_path": lambda lattice, _: best_paths(lattice, 1)[0][0],
    "viterbi_probability": lambda lattice, _: best_paths(lattice, 1)[0][1],
    "viterbi_log_probability": lambda lattice, _: log(best_paths(lattice, 1)[0][1]),
    "posterior_decoding": lambda lattice, _: tuple(to_floats(lattice.posteriors).argmax(axis=1).tolist()),
    "posteriors": lambda lattice, _: lattice.posteriors,
    "filtered": lambda lattice, _: lattice.filtered(),
    "normalised_backward": lambda lattice, _: [normalised(row) for row in lattice.beta],
    "forecast": lambda lattice, figure: lattice.forecast(max(row for row, _ in figure.select or []) + 1),
    "stationary": lambda lattice, _: stationary(lattice.model),
}
# The models that EM has passed through so far, by fixture.
_trajectories: dict[str, list[Model]] = {}


def referee_value(fixture: Fixture, figure: Figure) -> JsonValue:
    """A float or nested lists, shaped like `figure.printed`. Any other quantity is one of the model's tables."""

    def question(lattice: Lattice) -> object:
        known = QUANTITIES.get(figure.quantity)
        return known(lattice, figure) if known else lattice.model.parameters[figure.quantity]

    referee = Referee(trained(fixture, figure.after_steps), fixture.observed)
    value = np.array(referee.ask(lambda problem: question(problem.lattices[figure.sequence])))
    return (value[tuple(zip(*figure.select, strict=True))] if figure.select else value).tolist()


def trained(fixture: Fixture, steps: int) -> Model:
    """Each step is exact, and its result rounded to floats; balls would widen over hundreds of steps."""
    models = _trajectories.setdefault(fixture.content_hash, [fixture.model])
    while len(models) <= steps:
        estimates = Referee(models[-1], fixture.observed).ask(lambda problem: problem.em_step(Rules()))
        models.append(models[-1].with_tables(**{name: value for name, (value, *_) in estimates.items()}))
    return models[steps]


def matches_print(printed: Any, value: Any) -> bool:
    """To within one unit of the last printed digit, since sources both round and cut off."""
    if isinstance(printed, list):
        return len(printed) == len(value) and all(map(matches_print, printed, value))
    if isinstance(printed, int):
        return bool(printed == value)
    last_digit = 10.0 ** int(Decimal(printed).as_tuple().exponent)
    return bool(abs(float(printed) - value) < max(last_digit * (1 - FLOAT_PRINT), FLOAT_PRINT * abs(value)))
