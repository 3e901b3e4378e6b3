"""A target's own choices. From other code the same numbers would be a mistake, so a target must declare them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crosscheck.errors import InputError
from crosscheck.judging.expectation import Expectation
from crosscheck.judging.parts import Fields, Numbers
from crosscheck.referee.balls import balls
from crosscheck.referee.rules import Rules
from crosscheck.spec.families import BERNOULLI, GAMMA, GAUSSIAN, GAUSSIAN_MIXTURE, POISSON, PRODUCT
from crosscheck.spec.family import CovarianceType, FamilySpec
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Constraint, Dtype, Json
from crosscheck.targets.protocol import Declaration

UNIFORM_ENDS = "uniform-ends"
TRANSITION_FIRST = "transition-before-first-emission"
NORMALISED_ROWS = "gradient-of-normalised-rows"
NO_SLOPE_AT_ZERO = "no-slope-at-zero"
FLOAT32_WEIGHTS = np.array(4 * np.finfo("float32").eps, dtype=float)
TRAINS = (Operation.EM_STEP, Operation.FIT)
ENDED = (Operation.LOG_LIKELIHOOD, Operation.LOG_BETA)  # the operations whose answers hold the probability of ending


class Convention(NamedTuple):
    """A legitimate departure from the textbook."""

    meaning: str
    concerns: Callable[[Fixture, Operation], bool]
    amend: Callable[[Rules, Fixture], Rules] = lambda rules, _: rules  # what it does to training
    # Given the model before and after; spares the referee hopeless variants.
    may_show: Callable[[Model, Json], bool] = lambda old, new: True
    # Given the exact new parameters: the relative error that one step may leave in some of them.
    inexact: Callable[[Fields], Fields] = lambda _: {}
    solves: FamilySpec | None = None  # it says how closely this M-step is solved, so a partial one is a fault


def _trains(family: FamilySpec, *covariance_types: CovarianceType) -> Callable[[Fixture, Operation], bool]:
    def concerns(fixture: Fixture, operation: Operation) -> bool:
        own = [node.covariance_type for node in fixture.model.emission.nodes.values() if node.family is family]
        return operation in TRAINS and any(kind in covariance_types or not covariance_types for kind in own)

    return concerns


def _features_of_one_variance(fixture: Fixture) -> int:
    """A spherical variance rests on the counts of all its features."""
    return fixture.shape.features if fixture.model.emission.covariance_type == "spherical" else 1


def _with_scatter_prior(rules: Rules, fixture: Fixture) -> Rules:
    return replace(rules, added={"covariances": (0.01 * _features_of_one_variance(fixture), 0)})


def _with_conjugate_priors(rules: Rules, fixture: Fixture) -> Rules:
    """The modes under Dirichlet(1.1), Beta(1.1, 1.1), Gamma(1.1, 0.1), and a normal-inverse-Wishart or -gamma."""
    model, shape = fixture.model, fixture.shape
    added = {}
    for name, parameter in model.parameters.items():
        if parameter.constraint is Constraint.DISTRIBUTION:
            added[name] = 0.1, 0.1 * model.tables[name].shape[-1]
    added |= {BERNOULLI: {"probs": (0.1, 0.2)}, POISSON: {"rates": (0.1, 0.1)}}.get(model.family, {})
    scatters: dict[tuple[FamilySpec, CovarianceType | None], tuple[float, float]] = {
        (GAUSSIAN, "full"): (1e-4, 2 * shape.features + 2.1),
        (GAUSSIAN, "tied"): (1e-4, 2 * shape.features + shape.states + 1.1),
        (GAUSSIAN, "diag"): (0.2, 3.2),
        (GAUSSIAN_MIXTURE, "full"): (1e-4, 2 * shape.features + 2.0001),
        (GAUSSIAN_MIXTURE, "diag"): (2, 5),
    }
    scatter, weight = scatters.get((model.family, model.emission.covariance_type), (0, 0))
    return replace(rules, added=added, mean_weight=balls(1e-4), scatter=balls(scatter), scatter_weight=balls(weight))


DECLARABLE = {
    TRANSITION_FIRST: Convention(
        "the start is the distribution of a silent step before the data, so one transition precedes the first emission",
        lambda *_: False,  # it bears on every answer, and is dealt with by `equivalents`
    ),
    UNIFORM_ENDS: Convention(
        "a model without end probabilities gets 1/K for each state, which lowers every score by log K; "
        "in pomegranate, ends=ones(K) removes it",
        lambda fixture, operation: operation in ENDED and not fixture.model.has_end,
    ),
    NORMALISED_ROWS: Convention(
        "rows of probabilities are divided by their sums, so each slope is lower by its row's weighted mean slope; "
        "slopes along the simplex are the same",
        lambda _, operation: operation is Operation.GRADIENT,
    ),
    NO_SLOPE_AT_ZERO: Convention(
        "probabilities enter as their logs, so one that is exactly 0 has no slope; every other slope is the same",
        lambda _, operation: operation is Operation.GRADIENT,
    ),
    "scatter-prior": Convention(
        "0.01 is added to every entry of a Gaussian's scatter matrix; in hmmlearn, covars_prior=0 removes it",
        _trains(GAUSSIAN),
        _with_scatter_prior,
    ),
    "occupancy-floor": Convention(
        "a variance is divided by an occupancy of at least 1e-5; in hmmlearn, full covariances have no such floor",
        _trains(GAUSSIAN, "spherical", "diag"),
        lambda rules, fixture: replace(rules, least_mass={"covariances": 1e-5 * _features_of_one_variance(fixture)}),
    ),
    "spherical-missing-unweighted": Convention(
        "a spherical variance is the plain mean of the features' variances, however many values each is missing; "
        "in pomegranate, diagonal covariances are not affected",
        lambda fixture, operation: fixture.shape.has_missing and _trains(GAUSSIAN, "spherical")(fixture, operation),
        lambda rules, _: replace(rules, features_weigh_equally=True),
    ),
    "mixture-float32-weights": Convention(
        "a mixture's components are weighted by posteriors that were rounded to float32, which leaves 7 digits",
        _trains(GAUSSIAN_MIXTURE),
        inexact=lambda _: dict.fromkeys(("weights", "means", "covariances"), FLOAT32_WEIGHTS),
    ),
    "product-float32-weights": Convention(
        "a product's parts are weighted by posteriors that were rounded to float32, which leaves 7 digits",
        _trains(PRODUCT),
        inexact=lambda new: {path: FLOAT32_WEIGHTS for path in new if path.startswith("parts.")},
    ),
    "gamma-shape-to-1e-4": Convention(
        "a gamma shape is solved for to within 1e-4, and its rate follows; in pomegranate, Gamma's tol sets it",
        _trains(GAMMA),
        inexact=lambda new: {
            path.removesuffix("shapes") + name: 1e-4 / shapes
            for path, shapes in new.items()
            if path.endswith("shapes")
            for name in ("shapes", "rates")
        },
        solves=GAMMA,
    ),
    "conjugate-priors": Convention(
        "training finds the mode under a weak prior on every parameter, such as 0.1 added to each count; "
        "in dynamax, the constructor's concentrations and scales set them",
        lambda _, operation: operation in TRAINS,
        _with_conjugate_priors,
    ),
    "stops-after-small-gain": Convention(
        "training takes one more step after one that gains less than 0.01, and stops; in hmmlearn, tol=-inf removes it",
        lambda _, operation: operation is Operation.FIT,
        lambda rules, _: replace(rules, least_gain=0.01, steps_past_least_gain=1),
    ),
    "stops-at-small-gain": Convention(
        "training stops at a step that gains less than 0.1; in pomegranate, tol sets it",
        lambda _, operation: operation is Operation.FIT,
        lambda rules, _: replace(rules, least_gain=0.1),
    ),
}


def declared_for(operation: Operation, fixture: Fixture, declaration: Declaration) -> tuple[str, ...]:
    """The declared conventions that can change this operation's answer."""
    if unknown := [name for name in declaration.conventions if name not in DECLARABLE]:
        raise InputError(f"The adapter's CONVENTIONS has {unknown[0]!r}. Choose from {', '.join(DECLARABLE)}.")
    return tuple(name for name in declaration.conventions if DECLARABLE[name].concerns(fixture, operation))


def allowing(
    declared: tuple[str, ...], fixture: Fixture, expect: Callable[[Dtype], Expectation], dtype: Dtype
) -> Expectation:
    """What to expect of one sequence's answer, with the declared conventions as its variants."""
    textbook = expect(dtype)
    if UNIFORM_ENDS not in declared:
        return textbook
    shift = math.log(fixture.shape.states)
    lowered = {
        name: replace(part, right=part.right - shift, floor=part.floor - shift) if isinstance(part, Numbers) else part
        for name, part in textbook.parts.items()
    }
    return replace(textbook, conventions=lambda _: [(UNIFORM_ENDS, replace(textbook, parts=lowered))])
