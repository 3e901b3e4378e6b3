"""pomegranate 1.x."""

from __future__ import annotations

import copy
import io
import os
from functools import lru_cache
from importlib import metadata
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

# Saves seconds at import: pomegranate compiles its k-means initialisers with numba, and they are never used here.
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")

import numpy as np
import torch
from pomegranate import distributions
from pomegranate.gmm import GeneralMixtureModel
from pomegranate.hmm import DenseHMM, SparseHMM
from pomegranate.markov_chain import MarkovChain

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, KnownStates, Prepared, Tables

FAMILIES = ["categorical", "gaussian", "gaussian_mixture", "poisson", "bernoulli", "exponential", "gamma"]
LATER_CLASSES = {"lognormal": "LogNormal", "student_t": "StudentT", "product": "IndependentComponents"}
FAMILIES += [family for family, name in LATER_CLASSES.items() if hasattr(distributions, name)]
COVARIANCE_TYPES = ["spherical", "diag", "full"]
DTYPE = "float32"
END = True
MISSING = True
TIMEOUT = 30
PACKAGES = ["pomegranate", "numpy", "torch"]
BRIDGES = {
    "classes": "DenseHMM or SparseHMM over one distribution a state. Exponential takes scales, 1 / rate.",
    "precision": "torch.set_default_dtype() holds throughout; .double() is not enough. SparseHMM's passes are "
    "float32 whatever the default, so it is judged as float32.",
    "end probabilities": "ends=ones(K) for a model without them. The defaults targets judge what happens when "
    "they are omitted.",
    "one EM step": "summarize() and from_summaries(). These learn end probabilities, so for a model without them "
    "each row is divided by its sum.",
    "exactly k steps": "fit() is called k times with max_iter=1, since it cannot be told never to stop early.",
    "sequences": "(batch, steps, features) tensors; only fit() takes unequal lengths.",
    "covariances": "A spherical variance is repeated for each feature, as the constructor demands.",
    "student_t": "StudentT has one whole number of degrees of freedom, which training leaves alone. Its covs are the "
    "squared scales, as in its density.",
    "product": "IndependentComponents, with one distribution for each column.",
    "posterior decoding": "predict().",
    "variance floor": "min_cov.",
    "known states": "priors= must sum to 1 at each step, so the log of the number of allowed states is added back.",
    "sampling": "ends=zeros(K) and sample_length, seeded by both random_state and torch.manual_seed().",
    "saving": "torch.save() of state_dict(), loaded into another model of the same shape. A product is saved whole, "
    "as the README shows, since its parts are not in state_dict().",
}
SETTINGS: dict[str, str] = {}
IS_DEFAULT = False
# The operations whose answers neither omitted end probabilities nor tol change in DenseHMM, or only as in the score.
SAME_BY_DEFAULT = """log_alpha log_beta posteriors expected_transitions viterbi posterior_decode em_step sample
default_fit round_trip markov_chain prepare"""

# For each parameter, its attribute.
ATTRIBUTES = {
    "categorical": {"probs": "probs"},
    "gaussian": {"means": "means", "covariances": "covs"},
    "poisson": {"rates": "lambdas"},
    "bernoulli": {"probs": "probs"},
    "exponential": {"rates": "scales"},
    "gamma": {"shapes": "shapes", "rates": "rates"},
    "lognormal": {"log_means": "means", "log_variances": "covs"},
    "student_t": {"locations": "means", "scales": "covs"},
}
NO_GAPS = ("bernoulli", "student_t")


def configure(options: str = "", **settings: str) -> None:
    global DTYPE, IS_DEFAULT, BRIDGES
    SETTINGS.update(settings)
    torch.set_default_dtype(getattr(torch, settings["dtype"]))
    DTYPE = "float32" if settings["layout"] == "sparse" else settings["dtype"]
    IS_DEFAULT = options == "none"
    if IS_DEFAULT:
        BRIDGES = {
            "defaults": "The defaults targets run in float32, omit ends for a model without them, and leave tol."
        }
        globals().update(dict.fromkeys(SAME_BY_DEFAULT.split()))
    if IS_DEFAULT and settings["layout"] == "sparse":
        globals().update(fit=None)  # nothing can be fitted from a score of -inf


def floats(values: ArrayLike) -> torch.Tensor:
    return torch.tensor(np.array(values), dtype=torch.get_default_dtype())


def batch(model: AdapterModel, sequence: np.ndarray) -> torch.Tensor:
    data = np.ma.getdata(sequence).reshape(1, len(sequence), -1)
    has_symbols = any(part.family == "categorical" for part in parts_of(model.emission))
    if has_symbols and model.emission.family == "product" and data.dtype.kind != "i":
        raise NotImplementedError("a Categorical takes a tensor of integers, which cannot hold the other columns")
    tensor = torch.tensor(data) if has_symbols else floats(data)
    if np.ma.is_masked(sequence):
        if any(e.family in NO_GAPS or getattr(e, "covariance_type", None) == "full" for e in parts_of(model.emission)):
            raise NotImplementedError("no missing values with Bernoulli or Student t emissions, or full covariances")
        if model.emission.family == "categorical" and metadata.version("pomegranate") in ("1.0.0", "1.0.1", "1.0.2"):
            raise NotImplementedError("missing symbols came with pomegranate 1.0.3")
        return torch.masked.MaskedTensor(tensor, torch.tensor(~np.ma.getmaskarray(sequence).reshape(data.shape)))
    return tensor


def parts_of(emission: SimpleNamespace) -> list[SimpleNamespace]:
    return getattr(emission, "parts", [emission])


def columns_of(part: SimpleNamespace) -> list[SimpleNamespace]:
    """A part of a product, as one emission for each of its columns."""
    if part.family == "categorical":
        return [part]
    if part.family not in ATTRIBUTES or getattr(part, "covariance_type", "diag") != "diag":
        raise NotImplementedError("each part of a product must have independent columns with parameters of their own")
    tables = {name: table for name, table in vars(part).items() if isinstance(table, np.ndarray)}
    width = next(iter(tables.values())).shape[1]
    cut = ({name: table[:, d : d + 1] for name, table in tables.items()} for d in range(width))
    return [SimpleNamespace(**{**vars(part), **own}) for own in cut]


def normal(mean: np.ndarray, covariance: np.ndarray, kind: str, **options: object) -> distributions.Distribution:
    if kind == "spherical":
        covariance, kind = np.full(len(mean), covariance), "sphere"
    return distributions.Normal(floats(mean), floats(covariance), kind, **options)


def distribution(e: SimpleNamespace, k: int, **options: object) -> distributions.Distribution:
    def mixture() -> distributions.Distribution:
        parts = [normal(mean, e.covariances[k][m], e.covariance_type, **options) for m, mean in enumerate(e.means[k])]
        return GeneralMixtureModel(parts, priors=floats(e.weights[k]))

    def student_t() -> distributions.Distribution:
        if np.ptp(e.dofs[k]) or e.dofs[k, 0] % 1:
            raise NotImplementedError("a state has one whole number of degrees of freedom")
        return distributions.StudentT(int(e.dofs[k, 0]), floats(e.locations[k]), floats(e.scales[k] ** 2))

    def product() -> distributions.Distribution:
        if len(columns := [column for part in e.parts for column in columns_of(part)]) < 2:
            raise NotImplementedError("a product has at least two columns")
        return distributions.IndependentComponents([distribution(column, k, **options) for column in columns])

    builders: dict[str, Callable[[], object]] = {
        "categorical": lambda: distributions.Categorical(floats([e.probs[k]]), **options),
        "gaussian": lambda: normal(e.means[k], e.covariances[k], e.covariance_type, **options),
        "gaussian_mixture": mixture,
        "poisson": lambda: distributions.Poisson(floats(e.rates[k])),
        "bernoulli": lambda: distributions.Bernoulli(floats(e.probs[k])),
        "exponential": lambda: distributions.Exponential(floats(1 / e.rates[k])),
        "gamma": lambda: distributions.Gamma(floats(e.shapes[k]), floats(e.rates[k])),
        "lognormal": lambda: distributions.LogNormal(floats(e.log_means[k]), floats(e.log_variances[k]), "diag"),
        "student_t": student_t,
        "product": product,
    }
    return builders[e.family]()


def build(
    model: AdapterModel, no_end: float = 1.0, emission_options: dict[str, float] | None = None, **options: object
) -> DenseHMM | SparseHMM:
    states = [distribution(model.emission, k, **(emission_options or {})) for k in range(len(model.start))]
    options["starts"] = floats(model.start)
    if model.end is not None or not IS_DEFAULT:
        options["ends"] = floats([no_end] * len(states) if model.end is None else model.end)
    if SETTINGS["layout"] == "dense":
        return DenseHMM(states, floats(model.transition), **options)
    edges = [(states[i], states[j], float(model.transition[i, j])) for i, j in np.argwhere(model.transition != 0)]
    return SparseHMM(states, edges, **options)


@lru_cache(maxsize=1)  # a large model comes as the same object for each sequence
def to_ask(model: AdapterModel) -> DenseHMM | SparseHMM:
    return build(model)


def as_matrix(built: DenseHMM | SparseHMM, edges: torch.Tensor, absent: float) -> np.ndarray:
    if SETTINGS["layout"] == "dense":
        return edges.numpy().astype(float)
    matrix = np.full((built.k, built.k), absent)
    matrix[built._edge_idx_starts.numpy(), built._edge_idx_ends.numpy()] = edges.numpy()
    return matrix


def read_back(built: DenseHMM | SparseHMM, model: AdapterModel) -> AdapterModel:
    model.start, model.end = np.exp(built.starts.numpy().astype(float)), np.exp(built.ends.numpy().astype(float))
    model.transition = np.exp(as_matrix(built, built.edges, -np.inf))
    if model.emission.family != "product":
        read_emission(model.emission, built.distributions)
    for d, column in enumerate(column for part in getattr(model.emission, "parts", ()) for column in columns_of(part)):
        read_emission(column, [state.distributions[d] for state in built.distributions])
    return model


def read_emission(emission: SimpleNamespace, states: Sequence[distributions.Distribution]) -> None:
    """In place, since the tables of a product's column are views."""

    def gathered(nodes: Sequence[distributions.Distribution], attribute: str) -> np.ndarray:
        return np.array([getattr(node, attribute).numpy() for node in nodes], dtype=float)

    tables = {name: gathered(states, attribute) for name, attribute in ATTRIBUTES.get(emission.family, {}).items()}
    if emission.family == "gaussian_mixture":
        tables["weights"] = gathered(states, "priors")
        for name, attribute in ATTRIBUTES["gaussian"].items():
            tables[name] = np.array([gathered(state.distributions, attribute) for state in states])
    if getattr(emission, "covariance_type", None) == "spherical":
        tables["covariances"] = tables["covariances"][..., 0]
    conversions = {("exponential", "rates"): np.reciprocal, ("student_t", "scales"): np.sqrt}
    for name, table in tables.items():
        own = getattr(emission, name)
        own[...] = conversions.get((emission.family, name), np.asarray)(table).reshape(own.shape)


def allowed(model: AdapterModel, known_states: KnownStates) -> np.ndarray:
    table = np.zeros((1, len(known_states), len(model.start)))
    for t, states in enumerate(known_states):
        table[0, t, slice(None) if states is None else states] = 1
    return table


def state_priors(model: AdapterModel, known_states: KnownStates | None) -> torch.Tensor | None:
    if known_states is None:
        return None
    table = allowed(model, known_states)
    return floats(table / table.sum(axis=-1, keepdims=True))


def log_likelihood(model: AdapterModel, sequence: np.ndarray, known_states: KnownStates | None = None) -> float:
    score = to_ask(model).log_probability(batch(model, sequence), priors=state_priors(model, known_states)).item()
    return score if known_states is None else score + np.log(allowed(model, known_states).sum(axis=-1)).sum()


def log_alpha(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return build(model).forward(batch(model, sequence))[0]


def log_beta(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return build(model).backward(batch(model, sequence))[0]


def posteriors(model: AdapterModel, sequence: np.ndarray, known_states: KnownStates | None = None) -> ArrayLike:
    return to_ask(model).predict_proba(batch(model, sequence), priors=state_priors(model, known_states))[0]


def expected_transitions(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    built = build(model)
    return as_matrix(built, built.forward_backward(batch(model, sequence))[0][0], 0.0)


def viterbi(model: AdapterModel, sequence: np.ndarray, known_states: KnownStates | None = None) -> object:
    if not hasattr(DenseHMM, "viterbi"):
        raise NotImplementedError("viterbi() came with pomegranate 1.1.0")
    return to_ask(model).viterbi(batch(model, sequence), priors=state_priors(model, known_states))[0]


def posterior_decode(model: AdapterModel, sequence: np.ndarray) -> object:
    return build(model).predict(batch(model, sequence))[0]


def em_step(
    model: AdapterModel,
    sequences: Sequence[np.ndarray],
    weights: list[float] | None = None,
    known_states: KnownStates | None = None,
    priors: Tables | None = None,
    frozen: Sequence[str] = (),
    variance_floor: float | None = None,
) -> AdapterModel:
    options = {} if variance_floor is None else {"min_cov": variance_floor}
    if priors:
        if set(priors) != {"probs"} or np.ndim(priors["probs"]):
            raise NotImplementedError("the only prior is one pseudocount for all symbols")
        options["pseudocount"] = priors["probs"] - 1
    built, has_end = build(model, emission_options=options), model.end is not None
    freeze(built, model.emission.family, frozen)
    for n, sequence in enumerate(sequences):
        weight, known = weights and floats([weights[n]]), known_states and known_states[n]
        built.summarize(batch(model, sequence), sample_weight=weight, priors=state_priors(model, known))
    built.from_summaries()
    return read_back(built, model) if has_end else without_learnt_ends(read_back(built, model))


def without_learnt_ends(model: AdapterModel) -> AdapterModel:
    onward = model.transition.sum(axis=1, keepdims=True)
    if onward.all():  # a state that only ever ends a sequence has no row to divide
        model.transition, model.end = model.transition / onward, None
    return model


def freeze(built: DenseHMM | SparseHMM, family: str, frozen: Sequence[str]) -> None:
    chain = {"start": [built.starts], "transition": [built.edges, built.ends]}
    for name in frozen:
        if name == "emission":
            if not hasattr(built, "freeze"):
                raise NotImplementedError("freeze() came with pomegranate 1.1.0")
            for state in built.distributions:
                for node in getattr(state, "distributions", []):
                    node.freeze()
                state.freeze()
        elif name == "dofs":
            continue  # they always are
        elif name in chain or name in ATTRIBUTES.get(family, {}):
            for tensor in chain.get(name) or [getattr(s, ATTRIBUTES[family][name]) for s in built.distributions]:
                tensor.frozen = True
        else:
            raise NotImplementedError("a mixture or a product is frozen as a whole")


def fit(model: AdapterModel, sequences: Sequence[np.ndarray], steps: int) -> AdapterModel:
    calls, max_iter = (1, steps) if IS_DEFAULT else (steps, 1)
    built, data = build(model, max_iter=max_iter), [batch(model, sequence) for sequence in sequences]
    for _ in range(calls):
        built.fit(data)
    return read_back(built, model)


def sample(model: AdapterModel, length: int, count: int, seed: int) -> list[tuple[ArrayLike, ArrayLike]]:
    torch.manual_seed(seed)
    torch.distributions.Distribution.set_default_validate_args(False)  # the same draws, several times as fast
    built = build(model, no_end=0.0, sample_length=length, return_sample_paths=True, random_state=seed)
    return list(zip(*built.sample(count)))


def default_fit(model: AdapterModel, sequences: Sequence[np.ndarray], seed: int) -> tuple[AdapterModel, float]:
    emission, data = model.emission, [batch(model, sequence) for sequence in sequences]
    if SETTINGS["layout"] == "sparse" or emission.family in ("gaussian_mixture", "product", "student_t"):
        raise NotImplementedError("only a DenseHMM of plain distributions is started from the data alone")
    if SETTINGS["dtype"] == "float64":
        raise NotImplementedError("a start from the data is judged under torch's own default dtype only")
    kind, options = type(distribution(emission, 0)), {}
    if emission.family == "categorical":
        options["n_categories"] = emission.probs.shape[1]  # or each state takes its alphabet from its own cluster
    if emission.family in ("gaussian", "lognormal"):
        options["covariance_type"] = getattr(emission, "covariance_type", "diag").replace("spherical", "sphere")
    torch.manual_seed(seed)
    built = DenseHMM([kind(**options) for _ in model.start], random_state=seed).fit(data)
    return read_back(built, model), sum(built.log_probability(sequence).item() for sequence in data)


def round_trip(model: AdapterModel) -> AdapterModel:
    if model.emission.family == "product":
        torch.save(build(model), saved := io.BytesIO())
        return read_back(torch.load(io.BytesIO(saved.getvalue()), weights_only=False), model)  # our own bytes
    # Other values throughout, so that a parameter which was not saved shows.
    other, saved = copy.copy(model), io.BytesIO()
    other.emission = copy.copy(model.emission)
    other.start, other.transition = np.roll(model.start, 1), np.where(model.transition > 0, 0.5, 0)
    other.end = None if model.end is None else model.end / 2
    tables = {name: table for name, table in vars(model.emission).items() if isinstance(table, np.ndarray)}
    vars(other.emission).update({name: np.roll(table, 1, axis=0) for name, table in tables.items() if name != "dofs"})
    torch.save(build(model).state_dict(), saved)
    loaded = build(other)
    loaded.load_state_dict(torch.load(io.BytesIO(saved.getvalue()), weights_only=True))
    return read_back(loaded, model)


def markov_chain(model: AdapterModel, path: np.ndarray, transitions: Sequence[np.ndarray]) -> float:
    later = [distributions.ConditionalCategorical([floats(table)]) for table in transitions]
    chain = MarkovChain([distributions.Categorical(floats([model.start])), *later])
    return chain.log_probability(torch.tensor(path).reshape(1, -1, 1)).item()


def prepare(operation: str, model: AdapterModel, sequences: Sequence[np.ndarray], steps: int = 1) -> Prepared:
    """One batch for each length."""
    if steps > 1:
        raise NotImplementedError("its fit learns end probabilities, and so ends at another model")
    lengths = [len(sequence) for sequence in sequences]
    order = np.argsort(lengths, kind="stable")
    alike = [[s for s in sequences if len(s) == length] for length in sorted(set(lengths))]
    methods = {"log_likelihood": "log_probability", "posteriors": "predict_proba", "em_step": "summarize"}

    def call() -> object:
        built = build(model)
        batches = (torch.from_numpy(np.stack(each).reshape(len(each), len(each[0]), -1)) for each in alike)
        results = [getattr(built, methods.get(operation, operation))(own_type(data)) for data in batches]
        if operation != "em_step":
            return results
        built.from_summaries()
        return built

    def own_type(data: torch.Tensor) -> torch.Tensor:
        return data.to(getattr(torch, SETTINGS["dtype"])) if data.is_floating_point() else data

    def read(results: Any) -> object:
        if operation == "em_step":
            return without_learnt_ends(read_back(results, copy.deepcopy(model)))
        answers = [answer for result in results for answer in result]
        return [answers[place] for place in np.argsort(order)]

    return call, read
