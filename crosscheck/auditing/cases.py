"""A recorded call as a case for the referee: the model as the library held it, and the data as it was given."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crosscheck.auditing.recording import Call, Fields, Setting, Training
from crosscheck.judging.case import Case
from crosscheck.referee.balls import balls
from crosscheck.referee.rules import Rules
from crosscheck.spec.families import GAUSSIAN_PRIORS
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.options import Options
from crosscheck.spec.paths import flattened
from crosscheck.spec.sequences import KnownState, checked_inputs, checked_sequences
from crosscheck.spec.tables import AS_HELD
from crosscheck.user_data.broken import why_broken
from crosscheck.user_data.limits import check_work

MOST_IN_BALLS = 300  # steps times states
MOST_SYMBOLS = 1_000  # beyond these, only the ones that occur are kept wherever the rest do not bear on the answer


class Unjudged(Exception):
    """With the reason."""


class Broken(Unjudged):
    """The model is no model."""


def case_of(call: Call, model: Fields, name: str = "call", needs_all_symbols: bool = True) -> Case:
    """Raises Unjudged."""
    values = call.values
    if cause := why_broken(Model(model), call.data_type):
        raise Broken(cause)
    if values.ndim != 2 or values.dtype.kind not in "biuf" or sum(call.lengths) != len(values):
        raise Unjudged("its data is no table of numbers with as many rows as its lengths add up to")
    try:
        check_work("it is too large", len(model["start"]), *values.shape)
    except ValueError as error:
        raise Unjudged(str(error).rstrip(".")) from None
    try:
        if not needs_all_symbols:
            model, values = _with_occurring_symbols(model, values)
        held = Model.checked(model, AS_HELD)
        sequences = checked_sequences(held, call.split(values))
        inputs = checked_inputs(held, None if call.inputs is None else call.split(call.inputs), sequences)
    except (ValueError, IndexError) as error:
        raise Unjudged(f"its input is invalid: {str(error).splitlines()[0]}") from None
    features = call.features if len(call.features) == values.shape[1] else []
    fixture = Fixture(
        id=name, model=held, sequences=sequences, inputs=inputs, options=_options(call), features=features
    )
    rules = rules_for(held, call.training, call.training.settings) if call.training else None
    return Case(fixture, len(values) * held.states > MOST_IN_BALLS, rules, call.data_type)


def _with_occurring_symbols(model: Fields, values: np.ndarray) -> tuple[Fields, np.ndarray]:
    emission = model["emission"]
    if emission["family"] != "categorical" or np.shape(emission["probs"])[1] <= MOST_SYMBOLS or not (values >= 0).all():
        return model, values
    symbols, codes = np.unique(values.astype(int), return_inverse=True)
    labels = [emission["symbols"][s] if emission.get("symbols") else str(s) for s in symbols]
    own = emission | {"probs": np.asarray(emission["probs"])[:, symbols], "symbols": labels}
    return model | {"emission": own}, codes.reshape(values.shape)


def _options(call: Call) -> Options:
    options = Options(**call.options)  # type: ignore[typeddict-item]
    if call.weights is not None:
        options["weights"] = call.weights.astype(float).tolist()
    if call.allowed is not None:
        known: list[list[KnownState]] = [
            [None if row.all() else np.flatnonzero(row).tolist() for row in rows] for rows in call.split(call.allowed)
        ]
        options["known_states"] = known
    return options


def rules_for(model: Model, training: Training, settings: Sequence[Setting]) -> Rules:
    own = training.rules
    rules = Rules(
        frozenset(own.get("frozen", ())),
        variance_floor=own.get("variance_floor", 0.0),
        least_value=own.get("least_value", {}),
    )
    for given in (setting.rules for setting in settings):
        # A forbidden move stays forbidden.
        counts = {
            name: balls(np.asarray(extra, dtype=float) * (name == "probs" or model.tables[name] > 0))
            for name, extra in given.get("pseudocounts", {}).items()
        }
        added = {
            name: (balls(scatter) + rules.added.get(name, (0, 0))[0], balls(count) + rules.added.get(name, (0, 0))[1])
            for name, (scatter, count) in given.get("added", {}).items()
        }
        priors: Fields = {name: balls(given[name]) for name in GAUSSIAN_PRIORS if name in given}
        rules = replace(rules, pseudocounts={**rules.pseudocounts, **counts}, added={**rules.added, **added}, **priors)
    return rules


def effort(call: Call) -> float:
    """About how many microseconds one pass of the referee takes. Budgets use it, so that no clock decides a result."""
    states, (steps, width) = len(call.model.get("start", ())), (len(call.values), call.values[:1].size)
    emission = call.model.get("emission", {})
    parameters = sum(np.asarray(table).size for table in flattened(emission).values())
    per_state = max(parameters / max(states, 1), width) if emission.get("family") != "categorical" else 1
    # A symbol's probability costs only when it is trained, and any other parameter at every pass.
    of_model = (5 if call.training else 0) * parameters if emission.get("family") == "categorical" else 200 * parameters
    return 4_000 + 100 * len(call.lengths) + steps * states * (0.01 * states + 0.1 * per_state) + of_model
