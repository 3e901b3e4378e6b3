"""Every emission family. The schema, the generators, shrinking and the judging of parameters follow from this."""

from dataclasses import replace
from math import log

import numpy as np

from crosscheck.spec.distributions import (
    Angles,
    Independent,
    Normal,
    NormalMixture,
    OneSymbol,
    SideBySide,
    SymbolCounts,
    WithZeros,
)
from crosscheck.spec.family import (
    ANGLES,
    COUNTS,
    COVARIANCE_TYPES,
    FLAGS,
    NON_NEGATIVE_REALS,
    POSITIVE_REALS,
    REALS,
    SYMBOLS,
    FamilySpec,
    Parameter,
    Role,
)
from crosscheck.spec.tables import Constraint

PROBS = Parameter("probs", Role.PROBABILITY, Constraint.DISTRIBUTION, ("states", "symbols"))
MEANS = Parameter("means", Role.MEAN, Constraint.REAL, ordinary=(-2, 3), in_unit=lambda means, unit: means * unit)
COVARIANCES = Parameter("covariances", Role.VARIANCE, Constraint.POSITIVE, in_unit=lambda table, unit: table * unit**2)
RATES = Parameter("rates", Role.RATE, Constraint.POSITIVE, in_unit=lambda rates, unit: rates * unit**-1)
GAUSSIAN_PRIORS = ("mean", "mean_weight", "scatter", "scatter_weight")

CATEGORICAL = FamilySpec("categorical", SYMBOLS, (PROBS,), OneSymbol, priors=("probs",), has_independent_features=False)
GAUSSIAN = FamilySpec("gaussian", REALS, (MEANS, COVARIANCES), Normal, COVARIANCE_TYPES, GAUSSIAN_PRIORS)
GAUSSIAN_MIXTURE = FamilySpec(
    "gaussian_mixture",
    REALS,
    (
        Parameter("weights", Role.PROBABILITY, Constraint.DISTRIBUTION, ("states", "components")),
        *(replace(parameter, axes=("states", "components", "features")) for parameter in (MEANS, COVARIANCES)),
    ),
    NormalMixture,
    COVARIANCE_TYPES,
    GAUSSIAN_PRIORS,
    has_independent_features=False,
)
POISSON = FamilySpec(
    "poisson",
    COUNTS,
    (Parameter("rates", Role.RATE, Constraint.NON_NEGATIVE, ordinary=(0.5, 9)),),
    lambda rates: Independent("poisson", rates),
)
MULTINOMIAL = FamilySpec(
    "multinomial", COUNTS, (PROBS,), SymbolCounts, priors=("probs",), has_independent_features=False
)
BERNOULLI = FamilySpec(
    "bernoulli",
    FLAGS,
    (Parameter("probs", Role.PROBABILITY, Constraint.PROBABILITY, ordinary=(0.08, 0.92)),),
    lambda probs: Independent("bernoulli", probs),
)
EXPONENTIAL = FamilySpec(
    "exponential",
    NON_NEGATIVE_REALS,
    (replace(RATES, ordinary=(0.2, 3)),),
    lambda rates: Independent("expon", scale=1 / rates),
)
GAMMA = FamilySpec(
    "gamma",
    NON_NEGATIVE_REALS,
    (Parameter("shapes", Role.SHAPE, Constraint.POSITIVE, ordinary=(1.3, 6)), replace(RATES, ordinary=(0.4, 2.5))),
    lambda shapes, rates: Independent("gamma", shapes, scale=1 / rates),
    takes_logs=True,
    has_closed_form=False,
)
LOGNORMAL = FamilySpec(
    "lognormal",
    POSITIVE_REALS,
    (
        Parameter(
            "log_means", Role.MEAN, Constraint.REAL, ordinary=(-1, 2), in_unit=lambda logs, unit: logs + log(unit)
        ),
        Parameter("log_variances", Role.VARIANCE, Constraint.POSITIVE, ordinary=(0.2, 0.8)),
    ),
    lambda log_means, log_variances: Independent("lognorm", np.sqrt(log_variances), scale=np.exp(log_means)),
    takes_logs=True,
)

STUDENT_T = FamilySpec(
    "student_t",
    REALS,
    (
        Parameter("dofs", Role.SHAPE, Constraint.POSITIVE, ordinary=(2.5, 7)),
        replace(MEANS, name="locations"),
        Parameter("scales", Role.SCALE, Constraint.POSITIVE, ordinary=(0.4, 1.8), in_unit=MEANS.in_unit),
    ),
    lambda dofs, locations, scales: Independent("t", dofs, loc=locations, scale=scales),
    has_closed_form=False,
)
NEGATIVE_BINOMIAL = FamilySpec(
    "negative_binomial",
    COUNTS,
    (
        Parameter("means", Role.RATE, Constraint.NON_NEGATIVE, ordinary=(0.5, 12)),
        Parameter("sizes", Role.SHAPE, Constraint.POSITIVE, ordinary=(1.3, 5)),
    ),
    lambda means, sizes: Independent("nbinom", sizes, sizes / (sizes + means)),
    has_closed_form=False,
)
VON_MISES = FamilySpec(
    "von_mises",
    ANGLES,
    (
        Parameter("directions", Role.MEAN, Constraint.REAL, ordinary=(-3, 3)),
        Parameter("concentrations", Role.SHAPE, Constraint.NON_NEGATIVE, ordinary=(0.5, 4)),
    ),
    Angles,
    has_closed_form=False,
)
REGRESSION = FamilySpec(
    "regression",
    REALS,
    (
        replace(MEANS, name="intercepts"),
        Parameter("weights", Role.SLOPE, Constraint.REAL, ("states", "features", "inputs"), is_optional=True),
        Parameter(
            "lag_weights", Role.SLOPE, Constraint.REAL, ("states", "lags", "features", "features"), is_optional=True
        ),
        COVARIANCES,
    ),
    lambda intercepts, covariances, **_: Normal(intercepts, covariances),  # of what the slopes leave over
    COVARIANCE_TYPES,
)
PRODUCT = FamilySpec("product", REALS, (), SideBySide, holds="parts")
ZERO_INFLATED = FamilySpec(
    "zero_inflated",
    REALS,
    (Parameter("zero_probs", Role.PROBABILITY, Constraint.PROBABILITY, ordinary=(0.1, 0.45)),),
    WithZeros,
    has_independent_features=False,
    holds="base",
)

FAMILIES = {family.name: family for family in list(globals().values()) if isinstance(family, FamilySpec)}
PLAIN_FAMILIES = [family for family in FAMILIES.values() if family.is_plain]


def family_named(name: object) -> FamilySpec:
    """Raises ValueError."""
    if not isinstance(name, str) or name not in FAMILIES:
        raise ValueError(f"a family must be one of {', '.join(FAMILIES)}")
    return FAMILIES[name]
