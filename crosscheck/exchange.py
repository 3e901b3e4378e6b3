"""Models to and from hmmlearn and pomegranate objects. Each library is imported only when it is needed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crosscheck.errors import InputError
from crosscheck.fixtures.schema import Json
from crosscheck.targets.worker.model import Model
from crosscheck.targets.worker.wire import encode
from ownimpl import HMM

# For each family: the class, and each parameter's attribute.
HMMLEARN = {
    "categorical": ("CategoricalHMM", {"probs": "emissionprob_"}),
    "multinomial": ("MultinomialHMM", {"probs": "emissionprob_"}),
    "poisson": ("PoissonHMM", {"rates": "lambdas_"}),
    "gaussian": ("GaussianHMM", {"means": "means_", "covariances": "covars_"}),
    "gaussian_mixture": ("GMMHMM", {"weights": "weights_", "means": "means_", "covariances": "covars_"}),
}
POMEGRANATE = {
    "categorical": ("Categorical", {"probs": "probs"}),
    "poisson": ("Poisson", {"rates": "lambdas"}),
    "bernoulli": ("Bernoulli", {"probs": "probs"}),
    "exponential": ("Exponential", {"rates": "scales"}),
    "gamma": ("Gamma", {"shapes": "shapes", "rates": "rates"}),
    "gaussian": ("Normal", {"means": "means", "covariances": "covs"}),
    "gaussian_mixture": ("GeneralMixtureModel", {"weights": "priors"}),
}
# How far float32 rounding can take a row's sum from 1.
FLOAT32_SLACK = 1e-4


def as_hmm(model: Any) -> HMM:
    """From an ownimpl, hmmlearn or pomegranate model, or a model's JSON."""
    if isinstance(model, HMM):
        return model
    if isinstance(model, Mapping):
        return HMM.from_dict(dict(model))
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    for library, convert in (("hmmlearn", from_hmmlearn), ("pomegranate", from_pomegranate)):
        if library in libraries:
            return convert(model)
    raise InputError(f"A {type(model).__name__} is not an ownimpl, hmmlearn or pomegranate model, nor a model's JSON.")


def _family_of(thing: Any, classes: dict[str, tuple[str, dict[str, str]]]) -> str:
    # By exact class: a subclass may have a density of its own.
    for family, (name, _) in classes.items():
        if type(thing).__name__ == name:
            return family
    raise InputError(
        f"A {type(thing).__name__} cannot be converted. These can: {', '.join(n for n, _ in classes.values())}."
    )


def _class_for(
    model: Model, classes: dict[str, tuple[str, dict[str, str]]], library: str
) -> tuple[str, dict[str, str]]:
    if model.emission.family not in classes:
        raise InputError(f"{library} has no {model.emission.family} emissions.")
    return classes[model.emission.family]


def from_hmmlearn(fitted: Any) -> HMM:
    family = _family_of(fitted, HMMLEARN)
    # GaussianHMM's covars_ reads back as full matrices, whatever their type.
    attributes = HMMLEARN[family][1] | ({"covariances": "_covars_"} if family == "gaussian" else {})
    if absent := [name for name in ("startprob_", "transmat_", *attributes.values()) if not hasattr(fitted, name)]:
        raise InputError(f"This {type(fitted).__name__} has no {absent[0].lstrip('_')}: fit it first.")
    emission: Json = {name: np.array(getattr(fitted, attribute)) for name, attribute in attributes.items()}
    if "covariances" in emission:
        emission["covariance_type"] = fitted.covariance_type
    if family == "gaussian" and fitted.covariance_type == "spherical":
        emission["covariances"] = emission["covariances"].reshape(fitted.n_components, -1)[:, 0]
    chain = {"start": fitted.startprob_, "transition": fitted.transmat_}
    return HMM.from_dict(encode({**chain, "emission": {"family": family, **emission}}))


def to_hmmlearn(hmm: HMM, **options: Any) -> Any:
    """`options` go to the constructor. Labels are left behind. A multinomial model needs `n_trials`."""
    from hmmlearn import hmm as hmmlearn

    model = Model(hmm.to_dict())
    name, attributes = _class_for(model, HMMLEARN, "hmmlearn")
    if model.end is not None:
        raise InputError("hmmlearn has no end probabilities.")
    tables = vars(model.emission)
    options |= {"covariance_type": tables["covariance_type"]} if "covariance_type" in tables else {}
    options |= {"n_mix": tables["weights"].shape[1]} if "weights" in tables else {}
    built = getattr(hmmlearn, name)(len(model.start), **{"init_params": "", **options})
    built.startprob_, built.transmat_ = model.start, model.transition
    built.n_features = next(tables[name] for name in ("means", "rates", "probs") if name in tables).shape[-1]
    for parameter, attribute in attributes.items():
        setattr(built, attribute, tables[parameter])
    return built


def from_pomegranate(fitted: Any) -> HMM:
    """End probabilities are kept where each row and its end sum to 1.

    Equal ends beside rows that already sum to 1, such as pomegranate's default of 1/K, only scale every score, and
    are dropped: the result's log-likelihoods are then the textbook ones, higher by log K.
    """
    if type(fitted).__name__ not in ("DenseHMM", "SparseHMM"):
        raise InputError(f"A {type(fitted).__name__} is not a DenseHMM or a SparseHMM.")
    if fitted.starts is None or fitted.edges is None or not all(state._initialized for state in fitted.distributions):
        raise InputError(f"This {type(fitted).__name__} has no parameters yet: fit it first.")
    if not hasattr(fitted.edges, "exp"):
        raise InputError("This SparseHMM's edges are not set up yet: fit it, or score a sequence, first.")
    moves = _array(fitted.edges.exp())
    if type(fitted).__name__ == "SparseHMM":
        moves, edges = np.zeros((fitted.k, fitted.k)), moves
        moves[fitted._edge_idx_starts.tolist(), fitted._edge_idx_ends.tolist()] = edges
    ends = np.zeros(fitted.k) if fitted.ends is None else _array(fitted.ends.exp())
    chain = {"start": _rescaled(_array(fitted.starts.exp()))}
    if np.allclose(moves.sum(axis=1), 1, rtol=0, atol=FLOAT32_SLACK) and np.ptp(ends) == 0:
        chain["transition"] = _rescaled(moves)
    else:
        leaving = _rescaled(np.column_stack([moves, ends]))
        chain |= {"transition": leaving[:, :-1], "end": leaving[:, -1]}
    return HMM.from_dict(encode({**chain, "emission": _gathered(list(fitted.distributions))}))


def _array(tensor: Any) -> Any:
    return np.array(tensor.tolist(), dtype=float)


def _rescaled(rows: Any) -> Any:
    """Undo float32 rounding. A sum that is really off stays so, for the model's own check to report."""
    sums = rows.sum(axis=-1, keepdims=True)
    return rows / np.where(abs(sums - 1) < FLOAT32_SLACK, sums, 1)


def _gathered(nodes: list[Any]) -> Json:
    """One emission from one distribution a state."""
    kinds = {(_family_of(node, POMEGRANATE), getattr(node, "covariance_type", "")) for node in nodes}
    if len(kinds) > 1:
        raise InputError("The states have different kinds of distribution, which one model cannot hold.")
    ((family, kind),) = kinds
    tables = {
        name: np.array([_array(getattr(n, attribute)) for n in nodes])
        for name, attribute in POMEGRANATE[family][1].items()
    }
    if family == "categorical":
        if tables["probs"].shape[1] > 1:
            raise InputError("Each Categorical has several features, and a categorical emission has one.")
        tables["probs"] = _rescaled(tables["probs"][:, 0])
    if family == "exponential":
        tables["rates"] = 1 / tables["rates"]
    if kind == "sphere":
        tables["covariances"] = tables["covariances"].reshape(len(nodes), -1)[:, 0]
    if kind == "full":
        tables["covariances"] = (tables["covariances"] + tables["covariances"].swapaxes(1, 2)) / 2
    if family == "gaussian_mixture":
        components = _gathered([component for node in nodes for component in node.distributions])
        if components["family"] != "gaussian":
            raise InputError("Only mixtures of Normal distributions can be converted.")
        shape = tables["weights"].shape
        nested = {
            name: components[name].reshape(*shape, *components[name].shape[1:]) for name in ("means", "covariances")
        }
        return {**components, **nested, "family": family, "weights": _rescaled(tables["weights"])}
    return {"family": family, **tables} | ({"covariance_type": kind.replace("sphere", "spherical")} if kind else {})


def to_pomegranate(hmm: HMM) -> Any:
    """A float64 DenseHMM, with ends of 1 where the model has none. A tied covariance is copied to each state."""
    import torch
    from pomegranate import distributions
    from pomegranate.gmm import GeneralMixtureModel
    from pomegranate.hmm import DenseHMM

    model = Model(hmm.to_dict())
    (name, attributes), e = _class_for(model, POMEGRANATE, "pomegranate"), model.emission

    def normals(means: Any, covariances: Any) -> list[Any]:
        kind = {"spherical": "sphere", "tied": "full"}.get(e.covariance_type, e.covariance_type)
        shape = (*means.shape, means.shape[1]) if kind == "full" else means.shape
        spreads = np.broadcast_to(covariances[:, None] if kind == "sphere" else covariances, shape)
        return [distributions.Normal(mean, spread.copy(), kind) for mean, spread in zip(means, spreads, strict=True)]

    def state(k: int) -> Any:
        if e.family == "gaussian_mixture":
            return GeneralMixtureModel(normals(e.means[k], e.covariances[k]), priors=e.weights[k])
        values = [getattr(e, parameter)[k] for parameter in attributes]
        special = {"categorical": lambda: [values[0][None]], "exponential": lambda: [1 / values[0]]}
        return getattr(distributions, name)(*special.get(e.family, lambda: values)())

    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        states = normals(e.means, e.covariances) if e.family == "gaussian" else [*map(state, range(len(model.start)))]
        return DenseHMM(states, model.transition, model.start, np.ones(len(states)) if model.end is None else model.end)
    finally:
        torch.set_default_dtype(default)
