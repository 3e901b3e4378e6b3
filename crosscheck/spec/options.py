"""A fixture's further arguments. Whatever is wrong with them must be refused here, or a target would get the blame."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, TypeAdapter, with_config
from typing_extensions import TypedDict

from crosscheck.spec.families import CATEGORICAL, GAUSSIAN, GAUSSIAN_PRIORS
from crosscheck.spec.model import Model
from crosscheck.spec.paths import CHAIN, is_chain, selected
from crosscheck.spec.sequences import KnownState, Labels, Steps, checked_sequences
from crosscheck.spec.tables import Constraint, GivenTable, Json, checked_fields, checked_table, require


@with_config(ConfigDict(extra="forbid"))
class Options(TypedDict, total=False):
    weights: list[Annotated[float, Field(ge=0, le=1e100)]]
    known_states: list[list[KnownState]]
    priors: dict[str, GivenTable]
    frozen: list[str]
    variance_floor: PositiveFloat
    feature_floors: list[NonNegativeFloat]  # a variance floor for each feature
    paths: list[list[int]]
    pseudocount: NonNegativeFloat
    prior: dict[str, GivenTable]
    posterior: dict[str, GivenTable]
    rivals: list[Json]
    labels: list[NonNegativeInt]
    damping: PositiveFloat
    transitions: list[GivenTable]
    chains: list[list[int]]


FLOORS = ("variance_floor", "feature_floors")
# Those that `em_step` takes as keywords. The others are an operation's arguments.
KEYWORDS = ("weights", "priors", "frozen", *FLOORS, "known_states")


def checked_options(given: Mapping[str, object], model: Model, sequences: Sequence[Steps]) -> Options:
    """With states as indices. Raises ValueError."""
    states = Labels("state", model.states, model.state_labels)

    def indexed(value: object) -> object:
        if isinstance(value, list):
            return [*map(indexed, value)]
        try:
            return None if value is None else states.index(value)
        except ValueError:
            raise ValueError(f"options: the model has no state {value!r:.60}.") from None

    present = {name: value for name, value in given.items() if value is not None}
    paths = {name: indexed(present[name]) for name in ("known_states", "paths", "chains") if name in present}
    options = TypeAdapter(Options).validate_python(present | paths)
    group = next((group for group in GROUPS if set(options) <= {*group[0], *group[1]}), None)
    if group is None:
        raise ValueError(f"the options {', '.join(options)} do not go together.")
    required, optional, check = group
    checked_fields("options", options, required, optional)
    if set(options) - {*KEYWORDS, "paths", "pseudocount"} and not model.is_plain:
        raise ValueError(
            f"the options {', '.join(options)} need one transition matrix, and a family that sees one step."
        )
    if model.lags and "known_states" in options:  # The given steps may be listed too, with nothing known.
        pairs = zip(options["known_states"], sequences, strict=False)
        listed = [len(known) == len(steps) and known[: model.lags] == [None] * model.lags for known, steps in pairs]
        options["known_states"] = [known[model.lags * all(listed) :] for known in options["known_states"]]
    check(options, model, [range(len(steps) - model.lags) for steps in sequences] if model.lags else sequences)
    return options


def _require_one_a_sequence(name: str, entries: Sequence[object], sequences: Sequence[Steps]) -> None:
    if len(entries) != len(sequences):
        raise ValueError(f"{name} has {len(entries)} entries, but there are {len(sequences)} sequences.")
    for n, (entry, steps) in enumerate(zip(entries, sequences, strict=True)):
        if isinstance(entry, list) and len(entry) != len(steps):
            raise ValueError(f"{name}[{n}] has {len(entry)} steps, but its sequence has {len(steps)}.")


def _check_em_step(options: Options, model: Model, sequences: Sequence[Steps]) -> None:
    for name in {"weights", "known_states"} & set(options):
        _require_one_a_sequence(name, options["weights"] if name == "weights" else options["known_states"], sequences)
    if not any(options.get("weights", [1])):
        raise ValueError("weights are all 0, but at least one sequence must count.")
    for name in options.get("frozen", ()):
        if not (found := selected(name, model.parameters)):
            names = ", ".join(
                ["start", "transition", "emission", *(path for path in model.parameters if path not in CHAIN)]
            )
            raise ValueError(f"frozen has {name!r}, but this model's parameters are {names}.")
        if len(set(map(is_chain, found))) > 1:
            raise ValueError(f"frozen has {name!r}, which could be in the transition or the emission: say which.")
    if (floors := [name for name in FLOORS if name in options]) and not model.family.covariance_types:
        raise ValueError(f"{floors[0]} does not apply to {model.family.name} emissions.")
    if "feature_floors" in options and (len(options["feature_floors"]), len(floors)) != (model.emission.width, 1):
        raise ValueError(f"feature_floors takes the place of variance_floor, and has {model.emission.width} number(s).")
    of_chain = ["start"] if model.kind == "logistic" else ["start", "transition"]
    priors = checked_fields("priors", options.get("priors", {}), (), (*of_chain, *model.family.priors))
    if ("mean" in priors) != ("mean_weight" in priors):
        raise ValueError("priors.mean and priors.mean_weight must be given together: one says where, one how sure.")
    for name, value in priors.items():
        table = checked_table(f"priors.{name}", value)
        least = -np.inf if name == "mean" else 0 if name in GAUSSIAN_PRIORS else 1
        require(f"priors.{name}", table, table >= least, f"at least {least}")
        shape = _shape_of_prior(name, model)
        if table.shape not in (shape[axes:] for axes in range(len(shape) + 1)):
            raise ValueError(
                f"priors.{name} has shape {table.shape}, but must be one number{f' or fit {shape}' if shape else ''}."
            )


def _shape_of_prior(name: str, model: Model) -> tuple[int, ...]:
    """The most that it can vary over."""
    if name == "mean":
        return model.tables["means"].shape if model.family is GAUSSIAN else (model.emission.width,)
    return (
        ()
        if name in GAUSSIAN_PRIORS or (name == "transition" and (model.has_end or model.kind != "constant"))
        else model.tables[name].shape
    )


def _check_paths(options: Options, _: Model, sequences: Sequence[Steps]) -> None:
    _require_one_a_sequence("paths", options["paths"], sequences)


def _check_beliefs(options: Options, model: Model, _: Sequence[Steps]) -> None:
    if model.family not in (CATEGORICAL, GAUSSIAN) or model.has_end:
        raise ValueError("a prior and a posterior need a categorical or Gaussian model without end probabilities.")
    k, d, positive = model.states, model.emission.width, Constraint.POSITIVE
    rules: dict[str, tuple[tuple[int, ...], Constraint]] = {"start": ((k,), positive), "transition": ((k, k), positive)}
    if model.family is CATEGORICAL:
        rules["probs"] = (k, d), positive
    else:
        rules |= {"means": ((k, d), Constraint.REAL), "scatters": ((k, d, d), Constraint.POSITIVE_DEFINITE)}
        rules |= {"mean_weights": ((k,), positive), "dofs": ((k,), positive)}
    for belief, fields in {"prior": options["prior"], "posterior": options["posterior"]}.items():
        for name, value in checked_fields(belief, fields, rules).items():
            table = checked_table(f"{belief}.{name}", value, *rules[name])
            if name == "dofs":
                require(f"{belief}.dofs", table, table > d - 1, f"above {d - 1}, the features less one")


def _check_rivals(options: Options, model: Model, sequences: Sequence[Steps]) -> None:
    _require_one_a_sequence("labels", options["labels"], sequences)
    if max(options["labels"]) > len(options["rivals"]):
        raise ValueError(f"labels has {max(options['labels'])}, but the models are 0 to {len(options['rivals'])}.")
    for each in (model, *map(Model.checked, options["rivals"])):
        is_trainable = each.family is CATEGORICAL or (each.family, each.emission.covariance_type) == (GAUSSIAN, "diag")
        if each.family is not model.family or not is_trainable:
            raise ValueError("rivals need models that are all categorical, or all Gaussian with diag covariances.")
        checked_sequences(each, sequences)


def _check_higher_order(options: Options, model: Model, sequences: Sequence[Steps]) -> None:
    if not options["transitions"] or not all(options.get("chains", ())):
        raise ValueError("transitions needs one table for each order, and each chain at least one state.")
    for order, table in enumerate(options["transitions"]):
        checked_table(f"transitions[{order}]", table, (model.states,) * (order + 2), Constraint.DISTRIBUTION)
    if len(options.get("chains", ())) > len(sequences):
        raise ValueError("there are more chains than sequences.")


# The options that must go together, those that may join them, and the check of their values.
GROUPS: list[tuple[tuple[str, ...], tuple[str, ...], Callable[[Options, Model, Sequence[Steps]], None]]] = [
    ((), KEYWORDS, _check_em_step),
    (("paths",), ("pseudocount",), _check_paths),
    (("prior", "posterior"), (), _check_beliefs),
    (("rivals", "labels", "damping"), (), _check_rivals),
    (("transitions",), ("chains",), _check_higher_order),
]
