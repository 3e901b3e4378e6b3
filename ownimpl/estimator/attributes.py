"""A model as hmmlearn's attributes, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ownimpl.arrays import Floats, Setting
from ownimpl.emissions.base import Emission
from ownimpl.emissions.gaussian import Gaussian
from ownimpl.emissions.registry import family_named
from ownimpl.model import HMM

NAMES = {
    "gaussian": {"means": "means_", "covariances": "covars_"},
    "gaussian_mixture": {"weights": "weights_", "means": "means_", "covariances": "covars_"},
    "categorical": {"probs": "emissionprob_"},
    "multinomial": {"probs": "emissionprob_"},
    "poisson": {"rates": "lambdas_"},
}
"""For the families that hmmlearn has. Any other is held whole, as `emission_`."""
LETTERS = {
    "start": "s", "transition": "t", "means": "m", "covariances": "c", "weights": "w", "probs": "e",
    "rates": "l", "emission": "e",
}  # fmt: skip
"""What `params` and `init_params` call each parameter."""


def attributes_of(model: HMM) -> dict[str, Any]:
    """As copies that may be edited."""
    emission, transition = model.emission, model.transition
    found = {"startprob_": model.start.copy(), "transmat_": transition.copy() if model.process.constant else transition}
    if not (names := NAMES.get(getattr(emission, "family", ""))):
        return found | {"emission_": emission}
    found |= {attribute: getattr(emission, name).copy() for name, attribute in names.items()}
    if isinstance(emission, Gaussian):  # hmmlearn gives these back as matrices, whatever their type.
        spreads = emission.normals.spreads
        found["covars_"] = spreads.copy() if spreads.ndim == 3 else spreads[:, None] * np.eye(emission.width)
    return found


def emission_of(family: str, held: Mapping[str, Any], settings: Mapping[str, Setting]) -> Emission:
    if "emission_" in held:
        return held["emission_"]
    kind, tables = family_named(family), {name: held[attribute] for name, attribute in NAMES[family].items()}
    if kind is Gaussian:
        tables["covariances"] = _compact(np.asarray(tables["covariances"]), settings["covariance_type"])
    return kind(**tables, **{name: value for name, value in settings.items() if name in kind.settings})


def _compact(covariances: Floats, kind: str) -> Floats:
    if covariances.ndim != 3 or kind == "full":
        return covariances
    variances, identity = np.diagonal(covariances, axis1=1, axis2=2), np.eye(covariances.shape[1])
    compact = {"tied": covariances[0], "diag": variances}.get(kind, variances[:, 0])
    if (covariances != (compact if kind == "tied" else compact.reshape(len(compact), -1, 1) * identity)).any():
        raise ValueError(f"covars_ holds matrices that are not {kind}, which is the covariance_type.")
    return compact
