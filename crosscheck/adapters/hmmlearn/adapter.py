"""hmmlearn 0.2.4 and later. What a release offers is read from its classes, never from its version number."""

from __future__ import annotations

import copy
import inspect
import pickle
from typing import TYPE_CHECKING, Any

import numpy as np
from hmmlearn import _hmmc, hmm

if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import SimpleNamespace

    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, Prepared, Tables

CATEGORICAL = "CategoricalHMM" if hasattr(hmm, "CategoricalHMM") else "MultinomialHMM"
FAMILIES = ["categorical", "gaussian", "gaussian_mixture"]
FAMILIES += ["poisson"] if hasattr(hmm, "PoissonHMM") else []
FAMILIES += ["multinomial"] if CATEGORICAL != "MultinomialHMM" else []
TIMEOUT = 30
PACKAGES = ["hmmlearn", "numpy", "scipy", "scikit-learn"]
BRIDGES = {
    "classes": f"One class a family. A sequence of symbols takes {CATEGORICAL}.",
    "starting values": 'init_params="", or fit() would overwrite the model.',
    "exactly k steps": "n_iter=k and tol=-inf, given to the constructor; later assignment has no effect.",
    "sequences": "Concatenated into one (steps, features) array, with their lengths beside it.",
    "alphabet": "n_features is set, or fit() would take the number of symbols from the data.",
    "priors": "covars_prior=0. The default adds 0.01 to every entry of the scatter matrix, off-diagonals included.",
    "covariances": "covars_ is set in compact form and reads back as full matrices, K x D after a spherical fit.",
    "alpha and beta": "From private functions; scaled tables are multiplied back by their scale factors.",
    "posterior decoding": 'decode(algorithm="map").',
    "variance floor": "min_covar.",
    "saving": "pickle.",
}
SETTINGS: dict[str, str] = {}
IS_DEFAULT = False
# The operations in which hmmlearn-log sets no option.
SAME_BY_DEFAULT = """log_likelihood log_alpha log_beta posteriors expected_transitions viterbi posterior_decode sample
default_fit round_trip stationary information_criteria variational_step prepare"""

# For each family: the class, and for each parameter its attribute and its letter in `params`.
CLASSES: dict[str, tuple[str, dict[str, tuple[str, str]]]] = {
    "categorical": (CATEGORICAL, {"probs": ("emissionprob_", "e")}),
    "multinomial": ("MultinomialHMM", {"probs": ("emissionprob_", "e")}),
    "poisson": ("PoissonHMM", {"rates": ("lambdas_", "l")}),
    "gaussian": ("GaussianHMM", {"means": ("means_", "m"), "covariances": ("covars_", "c")}),
    "gaussian_mixture": (
        "GMMHMM",
        {"weights": ("weights_", "w"), "means": ("means_", "m"), "covariances": ("covars_", "c")},
    ),
}


def configure(options: str = "", **settings: str) -> None:
    global IS_DEFAULT, FAMILIES, BRIDGES
    SETTINGS.update(settings)
    IS_DEFAULT = options == "none"
    if IS_DEFAULT:
        # covars_prior is the Gaussian's alone, and tol works alike in every family.
        FAMILIES = ["gaussian"]
        BRIDGES = {"defaults": "hmmlearn-defaults trains a GaussianHMM with covars_prior and tol left as they are."}
        globals().update(dict.fromkeys(SAME_BY_DEFAULT.split()), em_step=plain_em_step)


def trials(sequences: Sequence[np.ndarray]) -> int | np.ndarray:
    counts = np.concatenate(sequences).sum(axis=1) if len(sequences) else np.array([1])
    if (counts == counts[0]).all():
        return int(counts[0])
    if not hasattr(hmm.MultinomialHMM, "_do_estep"):
        raise NotImplementedError("n_trials is one number for all steps until hmmlearn 0.3.0")
    return counts


def untrained(model: AdapterModel, sequences: Sequence[np.ndarray], **options: object) -> hmm.BaseHMM:
    """An estimator of the model's shape, with the library's defaults for all else."""
    emission = model.emission
    kind = getattr(hmm, CLASSES[emission.family][0])
    if hasattr(_hmmc, "forward_scaling") or SETTINGS.get("implementation") != "log":
        options.update(SETTINGS)
    if emission.family == "multinomial":
        options["n_trials"] = trials(sequences)
    if hasattr(emission, "covariance_type"):
        options["covariance_type"] = emission.covariance_type
    if emission.family == "gaussian_mixture":
        options["n_mix"] = emission.weights.shape[1]
    if absent := sorted(set(options) - set(inspect.signature(kind).parameters)):
        raise NotImplementedError(f"this release has no {absent[0]} option")
    built = kind(len(model.start), **options)
    if emission.family == "categorical":
        built.n_features = emission.probs.shape[1]
    return built


def build(model: AdapterModel, sequences: Sequence[np.ndarray] = (), steps: int = 1, **options: object) -> hmm.BaseHMM:
    emission = model.emission
    if not IS_DEFAULT:
        options = {"tol": -np.inf, **({"covars_prior": 0.0} if emission.family == "gaussian" else {}), **options}
    built = untrained(model, sequences, init_params="", n_iter=steps, random_state=0, **options)
    built.startprob_, built.transmat_ = model.start, model.transition
    for parameter, (attribute, _) in CLASSES[emission.family][1].items():
        setattr(built, attribute, getattr(emission, parameter))
    return built


def stacked(sequences: Sequence[np.ndarray]) -> tuple[np.ndarray, list[int]]:
    return np.concatenate([s.reshape(len(s), -1) for s in sequences]), [len(s) for s in sequences]


def read_back(built: hmm.BaseHMM, model: AdapterModel) -> AdapterModel:
    emission = model.emission
    model.start, model.transition = built.startprob_, built.transmat_
    for parameter, (attribute, _) in CLASSES[emission.family][1].items():
        setattr(emission, parameter, getattr(built, attribute))
    if emission.family == "gaussian":
        matrices = emission.covariances
        emission.covariances = {
            "full": matrices,
            "tied": matrices[0],
            "diag": np.diagonal(matrices, axis1=1, axis2=2),
            "spherical": matrices.reshape(len(model.start), -1)[:, 0],
        }[emission.covariance_type]
    return model


def log_likelihood(model: AdapterModel, sequence: np.ndarray) -> float:
    return build(model, [sequence]).score(*stacked([sequence]))


def posteriors(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return build(model, [sequence]).predict_proba(*stacked([sequence]))


def viterbi(model: AdapterModel, sequence: np.ndarray) -> object:
    score, path = build(model, [sequence]).decode(*stacked([sequence]), algorithm="viterbi")
    return path, score


def posterior_decode(model: AdapterModel, sequence: np.ndarray) -> object:
    score, path = build(model, [sequence]).decode(*stacked([sequence]), algorithm="map")
    return path, score


def lattices(model: AdapterModel, sequence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    built, (data, _) = build(model, [sequence]), stacked([sequence])
    built._check()
    if hasattr(built, "_do_forward_pass"):  # before 0.2.7
        densities = built._compute_log_likelihood(data)
        return built._do_forward_pass(densities)[1], built._do_backward_pass(densities)
    if SETTINGS["implementation"] == "log":
        return built._fit_log(data)[-2:]
    inputs = model.start, model.transition, built._compute_likelihood(data)
    alpha, scales = _hmmc.forward_scaling(*inputs)[-2:]
    beta, logs = _hmmc.backward_scaling(*inputs, scales), np.log(scales)[:, None]
    return np.log(alpha) - np.cumsum(logs, axis=0), np.log(beta) - np.cumsum(logs[::-1], axis=0)[::-1]


def log_alpha(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return lattices(model, sequence)[0]


def log_beta(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return lattices(model, sequence)[1]


def expected_transitions(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    built = build(model, [sequence], params="t")
    built._check()
    if hasattr(built, "_do_estep"):
        return built._do_estep(*stacked([sequence]))[0]["trans"]
    # Before 0.3.0 the E-step is part of fit(), and shows its counts only to the M-step.
    statistics: Tables = {}
    built._init, built._do_mstep = (lambda *_, **__: None), statistics.update
    built.fit(*stacked([sequence]))
    return statistics["trans"]


def fit(model: AdapterModel, sequences: Sequence[np.ndarray], steps: int) -> AdapterModel:
    return read_back(build(model, sequences, steps).fit(*stacked(sequences)), model)


def plain_em_step(model: AdapterModel, sequences: Sequence[np.ndarray]) -> AdapterModel:
    return fit(model, sequences, 1)


def em_step(
    model: AdapterModel,
    sequences: Sequence[np.ndarray],
    priors: Tables | None = None,
    frozen: Sequence[str] = (),
    variance_floor: float | None = None,
) -> AdapterModel:
    emission = {name: letter for name, (_, letter) in CLASSES[model.emission.family][1].items()}
    letters = {"start": "s", "transition": "t", **({} if "emission" in frozen else emission)}
    options = prior_options(model.emission, priors) if priors else {}
    options["params"] = "".join(letter for name, letter in letters.items() if name not in frozen)
    if variance_floor is not None:
        options["min_covar"] = variance_floor
    return read_back(build(model, sequences, **options).fit(*stacked(sequences)), model)


def prior_options(emission: SimpleNamespace, priors: Tables) -> Tables:
    names = {"start": "startprob_prior", "transition": "transmat_prior"}
    if emission.family == "categorical":
        names["probs"] = "emissionprob_prior"
    if emission.family == "gaussian":
        names.update(mean="means_prior", mean_weight="means_weight")
        names.update(scatter="covars_prior", scatter_weight="covars_weight")
    if set(priors) - set(names):
        raise NotImplementedError(f"no such prior for {emission.family} emissions")
    options = {names[name]: np.array(value) for name, value in priors.items()}
    if emission.family == "gaussian":
        features, matrices = emission.means.shape[1], emission.covariance_type in ("full", "tied")
        options["covars_prior"] = priors.get("scatter", 0.0) * (np.eye(features) if matrices else 1)
        options["covars_weight"] = priors.get("scatter_weight", 0.0) + (features if matrices else 1)
    return options


def sample(model: AdapterModel, length: int, count: int, seed: int) -> list[tuple[ArrayLike, ArrayLike]]:
    built, state = build(model), np.random.RandomState(seed)
    return [built.sample(length, random_state=state) for _ in range(count)]


def default_fit(model: AdapterModel, sequences: Sequence[np.ndarray], seed: int) -> tuple[AdapterModel, float]:
    built = untrained(model, sequences, random_state=seed).fit(*stacked(sequences))
    return read_back(built, model), built.score(*stacked(sequences))


def round_trip(model: AdapterModel) -> AdapterModel:
    built = build(model)
    built._check()  # sets n_features, without which covars_ cannot be read
    return read_back(pickle.loads(pickle.dumps(built)), model)


def stationary(model: AdapterModel) -> ArrayLike:
    return build(model).get_stationary_distribution()


def information_criteria(model: AdapterModel, sequences: Sequence[np.ndarray]) -> tuple[float, float]:
    built = build(model, sequences)
    if not hasattr(built, "aic"):
        raise NotImplementedError("aic() and bic() came with hmmlearn 0.3.0")
    built._check()  # sets n_features, which only fit() and score() otherwise do
    return built.aic(*stacked(sequences)), built.bic(*stacked(sequences))


def variational_step(model: AdapterModel, sequences: Sequence[np.ndarray], prior: Tables, posterior: Tables) -> object:
    try:
        from hmmlearn import vhmm
    except ImportError:
        raise NotImplementedError("the variational models came with hmmlearn 0.3.0") from None
    names = {"start": "startprob", "transition": "transmat", "probs": "emissionprob"}
    names.update(means="means", mean_weights="beta", dofs="dof", scatters="scale")
    if "probs" in prior:
        kind, options = vhmm.VariationalCategoricalHMM, {"n_features": len(prior["probs"][0])}
    else:
        kind, options = vhmm.VariationalGaussianHMM, {"random_state": 0}
    built = kind(len(model.start), init_params="", n_iter=1, **SETTINGS, **options)
    for name in prior:
        setattr(built, f"{names[name]}_prior_", np.array(prior[name], dtype=float))
        setattr(built, f"{names[name]}_posterior_", np.array(posterior[name], dtype=float))
    built.fit(*stacked(sequences))
    return {name: getattr(built, f"{names[name]}_posterior_") for name in prior}, built.monitor_.history[0]


def prepare(operation: str, model: AdapterModel, sequences: Sequence[np.ndarray], steps: int = 1) -> Prepared:
    methods = {"log_likelihood": "score", "viterbi": "predict", "posteriors": "predict_proba"}
    bounds = np.cumsum([len(sequence) for sequence in sequences])[:-1]
    # Its constructor, without the questions that build() asks of the release.
    template = build(model, sequences, steps)
    kind, options, fitted = type(template), template.get_params(), CLASSES[model.emission.family][1].items()

    def call() -> object:
        built, data = kind(**options), np.concatenate(sequences) if len(sequences) > 1 else sequences[0]
        built.startprob_, built.transmat_ = model.start, model.transition
        for parameter, (attribute, _) in fitted:
            setattr(built, attribute, getattr(model.emission, parameter))
        given = data.reshape(len(data), -1), [*map(len, sequences)]
        result = getattr(built, methods.get(operation, "fit"))(*given)
        return (result, result.predict(*given)) if operation == "fit" else result

    def read(result: Any) -> object:
        if operation == "fit":
            return read_back(result[0], copy.deepcopy(model)), np.split(result[1], bounds)
        if operation == "em_step":
            return read_back(result, copy.deepcopy(model))
        return result if operation == "log_likelihood" else np.split(result, bounds)

    return call, read
