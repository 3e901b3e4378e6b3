"""Emission families, one a file."""

from collections.abc import Mapping
from typing import Any

from ownimpl import validation
from ownimpl.emissions.base import Family
from ownimpl.emissions.bernoulli import Bernoulli
from ownimpl.emissions.categorical import Categorical
from ownimpl.emissions.exponential import Exponential
from ownimpl.emissions.gamma import Gamma
from ownimpl.emissions.gaussian import Gaussian
from ownimpl.emissions.gaussian_mixture import GaussianMixture
from ownimpl.emissions.multinomial import Multinomial
from ownimpl.emissions.poisson import Poisson

_BUILT_IN: tuple[type[Family], ...] = (
    Categorical,
    Multinomial,
    Gaussian,
    GaussianMixture,
    Poisson,
    Bernoulli,
    Exponential,
    Gamma,
)
FAMILIES = {family.family: family for family in _BUILT_IN}


def family_named(name: object) -> type[Family]:
    if not isinstance(name, str) or name not in FAMILIES:
        raise ValueError(f"emission.family is {name!r}, but must be one of {', '.join(FAMILIES)}.")
    return FAMILIES[name]


def emission_from_dict(fields: Any) -> Family:
    if not isinstance(fields, Mapping):
        raise ValueError(f"emission must be an object with a family and its parameters, not {fields!r:.60}.")
    family = family_named(fields.get("family"))
    # A file must say what its covariances mean, since a (K, D) diag and a (D, D) tied one can look alike.
    required = [name for name in family.settings if name == "covariance_type"]
    optional = [name for name in family.settings if name not in required]
    validation.require_keys("emission", fields, ["family", *family.parameters, *required], optional)
    return family(**{name: value for name, value in fields.items() if name != "family"})
