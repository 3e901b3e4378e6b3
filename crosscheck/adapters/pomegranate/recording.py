"""Which of pomegranate's calls are recorded, and what they mean. It covers 1.0 and later."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from pomegranate.distributions._distribution import Distribution
    from pomegranate.hmm import DenseHMM

    from crosscheck.targets.recorder.recorder import Fields, Foreign

CHECKS = {
    "log_probability": "log_likelihood",
    "probability": "log_likelihood",
    "predict_proba": "posteriors",
    "predict_log_proba": "posteriors",
    "forward_backward": "posteriors",
    "predict": "posterior_decoding",
    "viterbi": "viterbi",
    "forward": "alpha",
    "backward": "beta",
}
STEP = "from_summaries"
CALLS = (*CHECKS, "fit", "sample", "summarize", STEP)

# For each class: the family, and each parameter's attribute.
CLASSES = {
    "Categorical": ("categorical", {"probs": "probs"}),
    "Poisson": ("poisson", {"rates": "lambdas"}),
    "Bernoulli": ("bernoulli", {"probs": "probs"}),
    "Exponential": ("exponential", {"rates": "scales"}),
    "Gamma": ("gamma", {"shapes": "shapes", "rates": "rates"}),
    "LogNormal": ("lognormal", {"log_means": "means", "log_variances": "covs"}),
    "Normal": ("gaussian", {"means": "means", "covariances": "covs"}),
    "StudentT": ("student_t", {"locations": "means", "scales": "covs"}),
    "IndependentComponents": ("product", {}),
    "GeneralMixtureModel": ("gaussian_mixture", {"weights": "priors"}),
}
KINDS = {"sphere": "spherical", "diag": "diag", "full": "full"}
CONVENTIONS = [
    "spherical-missing-unweighted",
    "gamma-shape-to-1e-4",
    "mixture-float32-weights",
    "product-float32-weights",
]


def owners() -> list[type]:
    homes = {"_base": "_BaseHMM", "dense_hmm": "DenseHMM", "sparse_hmm": "SparseHMM"}
    found = (getattr(sys.modules.get(f"pomegranate.hmm.{module}"), name, None) for module, name in homes.items())
    return [each for each in found if each]


def kind(hmm: DenseHMM) -> object:
    return tuple(type(node).__name__ for node in hmm.distributions or ())


def _array(tensor: Foreign) -> np.ndarray:
    """A missing value becomes NaN."""
    if hasattr(tensor, "_masked_mask"):
        return np.where(_array(tensor._masked_mask), _array(tensor._masked_data), np.nan)
    return np.array(tensor.detach().cpu().numpy() if hasattr(tensor, "detach") else tensor)


def _exp(logs: Foreign) -> np.ndarray:
    return np.exp(_array(logs).astype(float))


def model_of(hmm: DenseHMM) -> Fields:
    """As it is held: the ends are there unless they are all 1, whether or not each sums to 1 with its row."""
    name = type(hmm).__name__
    if name not in ("DenseHMM", "SparseHMM"):
        raise NotImplementedError(f"A {name} is not a DenseHMM or a SparseHMM.")
    if hmm.starts is None or hmm.edges is None or not all(state._initialized for state in hmm.distributions):
        raise NotImplementedError(f"This {name} has no parameters yet: fit it first.")
    if not hasattr(hmm.edges, "exp"):
        raise NotImplementedError("This SparseHMM's edges are not set up yet: fit it, or score a sequence, first.")
    moves = _exp(hmm.edges)
    if name == "SparseHMM":
        moves, edges = np.zeros((hmm.k, hmm.k)), _exp(hmm._edge_log_probs)
        moves[_array(hmm._edge_idx_starts), _array(hmm._edge_idx_ends)] = edges
    is_omitted = hmm.ends is None or (name == "SparseHMM" and not np.nan_to_num(_exp(hmm.ends)).any())
    end = np.full(hmm.k, 1 / hmm.k) if is_omitted else _exp(hmm.ends)  # as the documentation has it
    return {"start": _exp(hmm.starts), "transition": moves, "end": end, "emission": _gathered(list(hmm.distributions))}


def _gathered(nodes: list[Distribution]) -> Fields:
    """One emission from one distribution a state. By exact class, since a subclass may have a density of its own."""
    if strangers := [type(node).__name__ for node in nodes if type(node).__name__ not in CLASSES]:
        raise NotImplementedError(f"A {strangers[0]} cannot be converted. These can: {', '.join(CLASSES)}.")
    kinds = {(type(node).__name__, KINDS.get(getattr(node, "covariance_type", ""))) for node in nodes}
    if len(kinds) > 1:
        raise NotImplementedError("The states have different kinds of distribution, which one model cannot hold.")
    ((name, kind),) = kinds
    family, attributes = CLASSES[name]
    tables = {own: np.array([_array(getattr(node, its)) for node in nodes], float) for own, its in attributes.items()}
    if family == "categorical":
        if tables["probs"].shape[1] > 1:
            raise NotImplementedError("Each Categorical has several features, and a categorical emission has one.")
        tables["probs"] = tables["probs"][:, 0]
    if family == "lognormal" and kind != "diag":
        raise NotImplementedError("Only a LogNormal with diag covariances can be converted.")
    if family == "product":
        return {"family": family, "parts": [_gathered([*column]) for column in zip(*(n.distributions for n in nodes))]}
    if family == "student_t":
        if kind == "full":
            raise NotImplementedError("A StudentT with full covariances cannot be converted.")
        tables["scales"] = np.broadcast_to(np.sqrt(tables["scales"]).reshape(len(nodes), -1), tables["locations"].shape)
        tables["dofs"] = np.array([[float(node.dofs)] for node in nodes]) * np.ones(tables["scales"].shape)
    if family == "exponential":
        tables["rates"] = 1 / tables["rates"]
    if family == "gaussian" and kind == "spherical":
        variances = tables["covariances"].reshape(len(nodes), -1)
        is_spherical = np.array_equal(variances.min(axis=1), variances.max(axis=1), equal_nan=True)
        tables["covariances"], kind = (variances[:, 0], kind) if is_spherical else (variances, "diag")
    if family == "gaussian" and kind == "full":
        tables["covariances"] = (tables["covariances"] + tables["covariances"].swapaxes(1, 2)) / 2
    if family == "gaussian_mixture":
        components = _gathered([component for node in nodes for component in node.distributions])
        if components.pop("family") != "gaussian":
            raise NotImplementedError("Only mixtures of Normal distributions can be converted.")
        kind, shape = components.pop("covariance_type"), tables["weights"].shape
        tables.update({own: table.reshape(*shape, *table.shape[1:]) for own, table in components.items()})
    return {"family": family, **({"covariance_type": kind} if family.startswith("gaussian") else {}), **tables}


def snapshot(hmm: DenseHMM) -> Fields:
    return {"model": model_of(hmm)}


def describe(name: str, hmm: DenseHMM, arguments: Fields, result: Foreign, has_raised: bool) -> Fields:
    import torch
    from pomegranate._utils import partition_sequences

    if name == "sample":
        return {"is_sampler": True}
    if name in ("summarize", STEP):
        raise NotImplementedError("training is judged through fit(), and not a batch at a time")
    if arguments.get("emissions") is not None:
        raise NotImplementedError("it was given densities, and no data")
    batches, weights, priors = [arguments["X"]], None, [arguments["priors"]]
    if name == "fit":
        batches, weights, priors = partition_sequences(arguments["X"], arguments["sample_weight"], priors[0], hmm.k)
    arrays = [_array(batch) for batch in batches]
    tensors = [*hmm.parameters(), *hmm.buffers(), *(each for node in hmm.distributions for each in node.parameters())]
    dtypes = {torch.get_default_dtype(), *(each.dtype for each in tensors if each.is_floating_point())}
    is_double = dtypes == {torch.float64} and type(hmm).__name__ == "DenseHMM" and arrays[0].dtype != np.float32
    fields = {
        "values": np.concatenate([array.reshape(-1, array.shape[2]) for array in arrays]),
        "lengths": np.array([len(sequence) for array in arrays for sequence in array]),
        "dtype": "float64" if is_double else "float32",
        "model": model_of(hmm),
    }
    known = 0.0
    if priors and priors[0] is not None:
        table = np.concatenate([_array(each).reshape(-1, hmm.k) for each in priors])
        fields["allowed"] = allowed = table > 0
        if name in ("forward", "backward") or not np.allclose(table, allowed / allowed.sum(axis=1, keepdims=True)):
            raise NotImplementedError("priors= is judged only where it allows some states equally, and no others")
        known = np.log(allowed.sum(axis=1)).reshape(len(arrays[0]), -1).sum(axis=1) if name != "fit" else 0.0
    if name == "fit":
        shares = weights and np.concatenate([_array(each).ravel() for each in weights])
        return {**fields, "weights": shares, "training": training(hmm)}
    return {**fields, "answers": {CHECKS[name]: None} if has_raised else _answers(name, result, known)}


def _answers(name: str, result: Foreign, known: np.ndarray | float) -> Fields:
    """`known` is what spreading each step's prior over several states took from a score."""
    if name == "forward_backward":
        return {**_answers("predict_log_proba", result[1], known), **_answers("log_probability", result[4], known)}
    array = _array(result)
    if name in ("log_probability", "probability"):
        return {"log_likelihood": (array if name == "log_probability" else np.log(array, dtype=float)) + known}
    rows = array.reshape(-1, *array.shape[2:])
    return {CHECKS[name]: np.exp(rows, dtype=float) if name == "predict_log_proba" else rows}


def _is_restricted(node: Distribution) -> bool:
    settings = (getattr(node, name, None) for name in ("frozen", "min_cov", "pseudocount"))
    return any(map(bool, settings)) or any(getattr(tensor, "frozen", False) for tensor in node.parameters())


def training(hmm: DenseHMM) -> Fields:
    fields = {"max_steps": hmm.max_iter, "steps_option": "max_iter", "tol": float(hmm.tol), "conventions": CONVENTIONS}
    fields["stop_fault"] = "fit-stops-after-one-step"
    states = list(hmm.distributions)
    nodes = [*states, *(part for state in states for part in getattr(state, "distributions", ()))]
    if any(float(each.inertia) for each in (hmm, *nodes)):
        return {**fields, "unjudged": "the referee takes whole steps, and inertia shortens them"}
    if type(states[0]).__name__ == "IndependentComponents" and any(map(_is_restricted, nodes)):
        return {**fields, "unjudged": "a product is judged with no frozen part, floor or pseudocount"}
    chain = {"start": hmm.starts, "transition": getattr(hmm, "_edge_log_probs", hmm.edges), "end": hmm.ends}
    holders = {name: [(hmm, tensor)] for name, tensor in chain.items()}
    for node in nodes:
        for name, attribute in CLASSES[type(node).__name__][1].items():
            holders.setdefault(name, []).append((node, getattr(node, attribute)))
    held: dict[str, set[bool]] = {
        name: {bool(owner.frozen) or bool(getattr(tensor, "frozen", False)) for owner, tensor in pairs}
        for name, pairs in holders.items()
    }
    floors = {float(getattr(node, "min_cov", None) or 0) for node in nodes if hasattr(node, "covs")}
    if any(len(each) > 1 for each in held.values()) or len(floors) > 1:
        return {**fields, "unjudged": "some of its states are frozen or floored, and others not"}
    is_floored = any(floors) and nodes[-1].covariance_type != "full" and "covariances" in holders
    rules = {
        "frozen": [name for name in held if any(held[name])],
        "least_value": {"covariances": max(floors)} if is_floored else {},
    }
    counts = np.array([[float(getattr(state, "pseudocount", 0))] for state in states])
    setting = {"name": f"pseudocount={counts.max():g}", "remedy": "pseudocount=0"}
    settings = [{**setting, "rules": {"pseudocounts": {"probs": counts}}}] if counts.any() else []
    return {**fields, "rules": rules, "settings": settings}
