"""Random input across the promised reach, on which to see whether a fault changes an answer. No fixture is used."""

import copy
import zlib
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from crosscheck.fixtures.generators.random_models import Dice
from crosscheck.fixtures.generators.variants import Variant
from crosscheck.spec.model import Model
from crosscheck.spec.paths import tables_in
from crosscheck.targets.worker.model import AdapterModel, as_sequence
from crosscheck.targets.worker.wire import encode
from tests.mutation.faults import REACH

OPERATIONS = ("log_likelihood", "posteriors", "viterbi", "em_step")
# A change counts from here: absolute in a probability, and otherwise relative.
ROUNDING = 1e-9
PROBABILITIES = ("posteriors", "start", "transition", "matrices", "probs", "weights")
SIGNED = ("means", "covariances", "intercepts", "slopes", "lag_weights")
# The tracer's sizes all differ, so that the length of an axis tells what it runs over.
DIMENSIONS = {3: "states", 5: "features", 7: "sequences", 11: "symbols", 16: "steps", 17: "steps", 7 * 17: "steps"}


class Recipe(NamedTuple):
    states: int = 3
    features: int = 3
    symbols: int = 6
    sequences: int = 2
    steps: int = 40
    unit: float = 1  # of the data, or the size of counts
    shape: float = 1  # of a gamma; or degrees of freedom, a size or a concentration
    rare_move: float | None = None
    rare_outcome: float | None = None  # the chance or density of some observations

    def rounding(self, variant: Variant) -> float:
        """Large counts or shapes make a log density a small difference, and a long sum is rounded at every step."""
        return max(ROUNDING, 1e-13 * max(self.unit if variant.is_discrete else 1, self.shape), 1e-15 * self.steps**2)


class Probe(NamedTuple):
    model: Model
    sequences: list[np.ndarray]
    inputs: list[np.ndarray] | None = None


CHANCES = (1e-4, 1e-8, 1e-14, 1e-25, 1e-60, 1e-150, 1e-250, 1e-303)
RECIPES = (
    Recipe(),
    Recipe(states=8, steps=150),
    *(Recipe(rare_move=chance, steps=200) for chance in (*CHANCES, 0)),
    *(Recipe(rare_move=chance, states=2, steps=100) for chance in CHANCES[:3]),
    Recipe(rare_move=CHANCES[-1], states=2, steps=3_000),
    *(Recipe(rare_outcome=chance) for chance in CHANCES),
    Recipe(rare_outcome=1e-10, symbols=2),
    Recipe(rare_outcome=1e-10, features=2),
    *(Recipe(unit=unit) for unit in (1e-8, 1e-4, 1e2, 1e5, 1e8)),
    *(Recipe(shape=shape) for shape in (1e-8, 1e-2, 1e3, 1e8)),
    Recipe(symbols=REACH["symbols"]),
    Recipe(states=REACH["states"], steps=10),
    Recipe(features=REACH["features"], states=2, sequences=1, steps=12),
    Recipe(sequences=REACH["sequences"], states=2, steps=2),
    Recipe(steps=REACH["steps"], states=2, sequences=1),
)


def tracer(variant: Variant) -> Probe:
    return probe(variant, Recipe(states=3, features=5, symbols=11, sequences=7, steps=17))


def recipes_for(variant: Variant, operation: str) -> Iterator[Recipe]:
    """Without those that vary what this family or operation does not have."""
    idle = ["features", "unit"] if variant.family.name == "categorical" else ["symbols"]
    idle += ["unit"] * (variant.family.name in ("bernoulli", "von_mises")) + ["shape"] * variant.family.has_closed_form
    for recipe in RECIPES:
        if variant.example.lags and recipe.features == REACH["features"]:
            recipe = recipe._replace(features=13, steps=100)  # the promised reach with lags
        is_batch = recipe.sequences == REACH["sequences"]
        if all(getattr(recipe, name) == getattr(Recipe(), name) for name in idle):
            yield from [recipe] * (operation == "em_step" or not is_batch)


@cache
def probe(variant: Variant, recipe: Recipe) -> Probe | None:
    """None where the variant has no such model."""
    plain = _plain_probe(variant._replace(extension=None), recipe)
    if not variant.extension:
        return plain
    spec = Model(encode(plain.model.to_dict()))
    if not (made := variant.carried(Dice(f"{variant.name} {recipe}"), spec, [x.tolist() for x in plain.sequences])):
        return None
    model = AdapterModel(made.model.json)
    return Probe(model, [as_sequence(x, model) for x in made.sequences], made.inputs and [*map(np.array, made.inputs)])


@cache
def _plain_probe(variant: Variant, recipe: Recipe) -> Probe:
    rng = np.random.default_rng(zlib.crc32(f"{variant.name} {recipe}".encode()))
    states = recipe.states
    chain = rng.dirichlet(np.full(states, 2), states + 1) + np.eye(states + 1, states)
    # The data pay no heed to the chain, and so they make its rare moves too.
    paths = rng.integers(states, size=(recipe.sequences, recipe.steps))
    if recipe.steps > 1_000:  # in runs, or else the best path might never move
        paths = paths.repeat(100, axis=1)[:, : recipe.steps]
    if recipe.rare_move is not None:
        # Into the last state. One way always stays open, since a state that is never visited has no one right fit.
        chain[[*range(states - 1), states], -1] = recipe.rare_move * rng.uniform(0.5, 2, states)
        chain[states - 2, -1] = chain[states - 2, -1] or 0.2
        paths.sort()
        paths[1] = paths[1, ::-1]
    chain = _rows(chain)
    emission, data = _emission(rng, variant, recipe, paths.ravel())
    model = AdapterModel(
        {"start": chain[-1], "transition": chain[:-1], "emission": {"family": variant.family.name, **emission}}
    )
    return Probe(model, np.split(data, recipe.sequences))


def _emission(rng: np.random.Generator, variant: Variant, recipe: Recipe, path: np.ndarray) -> tuple[Any, np.ndarray]:
    """Parameters, and an observation for each state of the path."""
    family, unit, chance = variant.family.name, recipe.unit, recipe.rare_outcome
    size = recipe.states, recipe.symbols if family == "categorical" else recipe.features
    is_rare = rng.random(len(path)) < (0.2 if chance else 0)
    nats = -np.log(chance or 1)
    if variant.covariance_type:
        return _normals(rng, variant, recipe, path, is_rare * np.sqrt(2 * nats))
    if family == "lognormal":
        of_logs = variant._replace(covariance_type="diag"), recipe._replace(unit=1), path, is_rare * np.sqrt(2 * nats)
        normal, logs = _normals(rng, *of_logs)
        return {"log_means": normal["means"] + np.log(unit), "log_variances": normal["covariances"]}, np.exp(
            logs
        ) * unit
    if family in SHAPED:
        return SHAPED[family](rng, recipe, path, is_rare * nats)
    # Large counts are precise, so states must lie close for any doubt to remain.
    spread = 1 / np.sqrt(max(unit if variant.is_discrete else recipe.shape, 1) * max(recipe.features / 10, 1))
    table = rng.uniform(0.5, 3, size[1]) * np.exp(rng.uniform(-1, 1, size) * spread)
    if not variant.is_discrete:
        shapes = (
            rng.uniform(1, 4, size[1]) * recipe.shape * table ** (spread / 4) if family == "gamma" else 1 + 0 * table
        )
        data = rng.gamma(np.maximum(shapes, 0.1)[path]) / table[path]
        data[is_rare, 0] += nats / table[:, 0].max()
        return {"rates": table / unit} | ({"shapes": shapes} if family == "gamma" else {}), data * unit
    if family == "poisson":
        table *= unit
    else:
        table = table / (1 + table) if family == "bernoulli" else _rows(table)
    if chance:
        table[:, 0] = chance * rng.uniform(0.1, 1, recipe.states)
        table = _rows(table) if family in ("categorical", "multinomial") else table
    if family == "categorical":
        bounds, luck = table.cumsum(axis=1), rng.random(len(path))
        return {"probs": table}, np.where(is_rare, 0, (bounds[path, :-1] < luck[:, None]).sum(axis=1))
    if family == "multinomial":
        data = rng.multinomial(int(max(2 * recipe.features * unit, 1)), table[path])
    else:
        data = rng.poisson(table[path]) if family == "poisson" else rng.binomial(1, table[path])
    data[is_rare, 0] = 1
    if family == "bernoulli" and chance:  # and one feature is all but certain
        table[:, 1], data[:, 1] = 1 - np.maximum(table[::-1, 0], 1e-8), 1 - np.roll(is_rare, 1)
    return {variant.family.location.name: table}, data


def _normals(
    rng: np.random.Generator, variant: Variant, recipe: Recipe, path: np.ndarray, outliers: np.ndarray
) -> tuple[Any, np.ndarray]:
    """`outliers` says by how many standard deviations each step lies apart."""
    kind, width, is_mixture = variant.covariance_type, recipe.features, variant.family.name == "gaussian_mixture"
    size = (recipe.states, 2) if is_mixture else (recipe.states,)
    spread = 1 / np.sqrt(max(width / 10, 1))
    means = rng.normal(0, 1.5 * spread, (*size, width))
    own = {"tied": (*size[:-1], width), "spherical": size}.get(kind, (*size, width))
    covariances = 1.5 * np.exp(rng.uniform(-0.5, 0.5, own) * spread)
    if kind in ("full", "tied"):
        factor = rng.normal(0, 0.4 * spread, own)
        covariances = covariances[..., None] * np.eye(width) + factor[..., None] * factor[..., None, :]
    centres = means[path, rng.integers(2, size=len(path))] if is_mixture else means[path]
    data = rng.normal(centres, 1.2)
    data[:, 0] += outliers * 1.2
    emission = {"covariance_type": kind, "means": means * recipe.unit, "covariances": covariances * recipe.unit**2}
    if is_mixture:
        emission["weights"] = _rows(rng.uniform(0.2, 1, size) * [1, recipe.rare_outcome or 1])
    return emission, data * recipe.unit


def _students(rng: np.random.Generator, recipe: Recipe, path: np.ndarray, nats: np.ndarray) -> tuple[Any, np.ndarray]:
    """`nats` says by about how much each step is less likely than an ordinary one."""
    size, spread = (recipe.states, recipe.features), 1 / np.sqrt(max(recipe.features / 10, 1))
    dofs = 4 * np.exp(rng.uniform(-0.5, 0.5, size) * spread) * recipe.shape
    locations, scales = rng.normal(0, 1.5 * spread, size), np.exp(rng.uniform(-0.4, 0.4, size) * spread)
    data = locations[path] + rng.standard_t(5, (len(path), size[1]))
    data[:, 0] += np.expm1(nats / 7)
    return {"dofs": dofs, "locations": locations * recipe.unit, "scales": scales * recipe.unit}, data * recipe.unit


def _counts(rng: np.random.Generator, recipe: Recipe, path: np.ndarray, nats: np.ndarray) -> tuple[Any, np.ndarray]:
    size, spread = (recipe.states, recipe.features), 1 / np.sqrt(max(recipe.features / 10, 1))
    means, sizes = (3 * np.exp(rng.uniform(-1, 1, size) * spread) * each for each in (recipe.unit, recipe.shape))
    data = rng.poisson(rng.gamma(np.maximum(sizes, 0.1), means / np.maximum(sizes, 0.1))[path])
    data[:, 0] += nats.astype(int)
    return {"means": means, "sizes": sizes}, data


def _angles(rng: np.random.Generator, recipe: Recipe, path: np.ndarray, nats: np.ndarray) -> tuple[Any, np.ndarray]:
    size, sharpness = (recipe.states, recipe.features), max(recipe.shape, 1, nats.max() / 4)
    spread = 1 / np.sqrt(max(recipe.features / 10, 1) * sharpness)
    directions = rng.uniform(-3, 3, size[1]) + rng.normal(0, spread, size)
    concentrations = 2 * np.exp(rng.uniform(-0.3, 0.3, size) * spread) * sharpness * min(recipe.shape, 1)
    data = rng.vonmises(directions[path], concentrations[path])
    data[:, 0] += np.pi * (nats > 0)
    return {"directions": directions, "concentrations": concentrations}, data


SHAPED = {"student_t": _students, "negative_binomial": _counts, "von_mises": _angles}


def _rows(table: np.ndarray) -> np.ndarray:
    return table / table.sum(axis=-1, keepdims=True)


def answer(code: Any, operation: str, probe: Probe) -> dict[str, np.ndarray]:
    """The numbers that the code gives, by name."""
    fields, data = probe.model.to_dict(), [probe.sequences, probe.inputs] if probe.inputs else [probe.sequences]
    model, function = AdapterModel(copy.deepcopy(fields)), getattr(code, operation)
    if operation == "em_step":
        trained = function(model, *data)
        return {path: np.asarray(table) for path, table in tables_in(trained.to_dict()).items()}
    answers = [function(model, *each) for each in zip(*data, strict=True)]
    if isinstance(answers[0], tuple):
        return dict(zip((operation, "score"), map(np.array, zip(*answers, strict=True)), strict=True))
    return {operation: np.array(answers)}


def differ(right: dict[str, np.ndarray], other: dict[str, np.ndarray], rounding: float) -> bool:
    for path, table in right.items():
        if table.shape != other[path].shape:
            return True
        name = "slopes" if path == "weights" and "intercepts" in right else path.rpartition(".")[2]
        unit = 1 if name in PROBABILITIES else abs(table).max() if name in SIGNED else abs(table)
        if not ((table == other[path]) | (abs(table - other[path]) <= rounding * unit)).all():
            return True
    return False
