"""ownimpl, through its public calls."""

from __future__ import annotations

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ownimpl

if TYPE_CHECKING:
    from collections.abc import Sequence

    import numpy as np
    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, Inputs, KnownStates, Prepared, Tables

FAMILIES = list(ownimpl.emissions.base.FAMILIES)
TRANSITIONS = ["constant", "logistic", "periodic"]
END = True
MISSING = True
TIMEOUT = 180  # the first calls after installing compile the kernels
PACKAGES = ["hmm-crosscheck", "numpy", "scipy", "numba"]


@lru_cache(maxsize=1)  # a large model comes as the same object for each sequence
def build(model: AdapterModel) -> ownimpl.HMM:
    return ownimpl.HMM.from_dict(model.to_dict())


def log_likelihood(
    model: AdapterModel, sequence: np.ndarray, known_states: KnownStates | None = None, inputs: Inputs = None
) -> float:
    return build(model).log_likelihood(sequence, known_states=known_states, inputs=inputs)


def log_alpha(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    return build(model).log_alpha(sequence, inputs=inputs)


def log_beta(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    return build(model).log_beta(sequence, inputs=inputs)


def posteriors(
    model: AdapterModel, sequence: np.ndarray, known_states: KnownStates | None = None, inputs: Inputs = None
) -> ArrayLike:
    return build(model).posteriors(sequence, known_states=known_states, inputs=inputs)


def expected_transitions(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    return build(model).expected_transitions(sequence, inputs=inputs)


def viterbi(
    model: AdapterModel, sequence: np.ndarray, known_states: KnownStates | None = None, inputs: Inputs = None
) -> object:
    best = build(model).viterbi(sequence, known_states=known_states, inputs=inputs)
    return best.path, best.log_probability


def posterior_decode(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> object:
    best = build(model).posterior_decode(sequence, inputs=inputs)
    return best.path, best.log_probability


def em_step(
    model: AdapterModel,
    sequences: Sequence[np.ndarray],
    weights: list[float] | None = None,
    known_states: KnownStates | None = None,
    priors: Tables | None = None,
    frozen: Sequence[str] = (),
    variance_floor: float | None = None,
    feature_floors: list[float] | None = None,
    inputs: Inputs = None,
) -> ownimpl.HMM:
    return build(model).em_step(
        sequences,
        weights=weights,
        known_states=known_states,
        priors=ownimpl.Priors(**priors) if priors else None,
        frozen=frozen,
        variance_floor=feature_floors or variance_floor,
        inputs=inputs,
    )


def fit(model: AdapterModel, sequences: Sequence[np.ndarray], steps: int, inputs: Inputs = None) -> ownimpl.HMM:
    return build(model).fit(sequences, max_steps=steps, tol=None, inputs=inputs).model


def sample(
    model: AdapterModel, length: int, count: int, seed: int, inputs: Inputs = None
) -> list[tuple[ArrayLike, ArrayLike]]:
    hmm = build(model)
    samples = [hmm.sample(length, seed=seed * count + n, inputs=inputs) for n in range(count)]
    return [(drawn.observations, drawn.path) for drawn in samples]


def filter(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    return build(model).filter(sequence, inputs=inputs)


def fixed_lag(model: AdapterModel, sequence: np.ndarray, lag: int, inputs: Inputs = None) -> ArrayLike:
    return build(model).fixed_lag(sequence, lag, inputs=inputs)


def forecast(model: AdapterModel, sequence: np.ndarray, horizon: int, inputs: Inputs = None) -> ArrayLike:
    return build(model).forecast(sequence, horizon, inputs=inputs)


def forecast_log_density(
    model: AdapterModel, sequence: np.ndarray, values: ArrayLike, horizon: int, inputs: Inputs = None
) -> ArrayLike:
    return build(model).forecast_log_density(sequence, values, horizon, inputs=inputs)


def stationary(model: AdapterModel) -> ArrayLike:
    return build(model).stationary()


def posterior_sample(
    model: AdapterModel, sequence: np.ndarray, count: int, seed: int, inputs: Inputs = None
) -> ArrayLike:
    return build(model).sample_paths(sequence, count, seed=seed, inputs=inputs)


def n_best(model: AdapterModel, sequence: np.ndarray, n: int, inputs: Inputs = None) -> list[tuple[ArrayLike, float]]:
    return [(found.path, found.log_probability) for found in build(model).n_best(sequence, n, inputs=inputs)]


def supervised(
    model: AdapterModel,
    sequences: Sequence[np.ndarray],
    paths: Sequence[np.ndarray],
    pseudocount: float,
    inputs: Inputs = None,
) -> ownimpl.HMM:
    return build(model).supervised(sequences, paths, pseudocount=pseudocount, inputs=inputs)


def viterbi_step(
    model: AdapterModel, sequences: Sequence[np.ndarray], pseudocount: float, inputs: Inputs = None
) -> ownimpl.HMM:
    return build(model).viterbi_step(sequences, pseudocount=pseudocount, inputs=inputs)


def information_criteria(
    model: AdapterModel, sequences: Sequence[np.ndarray], inputs: Inputs = None
) -> tuple[float, float]:
    return build(model).aic(sequences, inputs=inputs), build(model).bic(sequences, inputs=inputs)


def variational_step(model: AdapterModel, sequences: Sequence[np.ndarray], prior: Tables, posterior: Tables) -> object:
    step = ownimpl.variational_step(ownimpl.Belief(**prior), ownimpl.Belief(**posterior), sequences)
    return step.posterior, step.bound


def gradient(model: AdapterModel, sequences: Sequence[np.ndarray], inputs: Inputs = None) -> object:
    return build(model).gradient(sequences, inputs=inputs)


def discriminative_step(
    model: AdapterModel,
    sequences: Sequence[np.ndarray],
    rivals: Sequence[AdapterModel],
    labels: np.ndarray,
    damping: float,
) -> object:
    return ownimpl.discriminative_step([build(each) for each in [model, *rivals]], sequences, labels, damping=damping)


def higher_order(model: AdapterModel, sequence: np.ndarray, transitions: Sequence[np.ndarray]) -> object:
    hmm = ownimpl.HigherOrderHMM(model.start, transitions, build(model).emission)
    return hmm.log_likelihood(sequence), hmm.viterbi(sequence).path, hmm.posteriors(sequence)


def outline(emission: ownimpl.Emission) -> Tables:
    """The settings under which a fit from the data alone gives an emission of this shape."""
    settings = {name: getattr(emission, name, None) for name in ("family", "covariance_type")}
    if isinstance(emission, ownimpl.Categorical):
        settings["symbols"] = emission.symbols or emission.alphabet.count
    if isinstance(emission, ownimpl.Regression):
        settings.update(lags=emission.lags, reads_inputs=emission.weights is not None)
    if isinstance(emission, ownimpl.Product):
        settings["parts"] = [{**outline(part), "features": part.width} for part in emission.parts]
    if isinstance(emission, ownimpl.ZeroInflated):
        settings["base"] = outline(emission.base)
    return {name: value for name, value in settings.items() if value is not None}


def standard_errors(model: AdapterModel, sequences: Sequence[np.ndarray], inputs: Inputs = None) -> object:
    return build(model).standard_errors(sequences, inputs=inputs)


def pseudo_residuals(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    return build(model).pseudo_residuals(sequence, inputs=inputs)


def ordinary_residuals(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    return build(model).pseudo_residuals(sequence, kind="ordinary", inputs=inputs)


def default_fit(
    model: AdapterModel, sequences: Sequence[np.ndarray], seed: int, inputs: Inputs = None
) -> tuple[ownimpl.HMM, float]:
    kind, matrices = getattr(model.transition, "family", "constant"), getattr(model.transition, "matrices", ())
    chain: Tables = {"transition": kind, "period": len(matrices) or None}
    fitted = ownimpl.fit_from_data(
        sequences, len(model.start), seed=seed, inputs=inputs, **chain, **outline(build(model).emission)
    )
    return fitted.model, fitted.history[-1]


def round_trip(model: AdapterModel) -> ownimpl.HMM:
    with tempfile.TemporaryDirectory() as folder:
        build(model).save(Path(folder) / "model.json")
        return ownimpl.HMM.load(Path(folder) / "model.json")


def markov_chain(model: AdapterModel, path: np.ndarray, transitions: Sequence[np.ndarray]) -> float:
    return ownimpl.MarkovChain(model.start, transitions).log_likelihood(path)


def prepare(
    operation: str, model: AdapterModel, sequences: Sequence[np.ndarray], inputs: Inputs = None, steps: int = 1
) -> Prepared:
    fields = dict(vars(model.emission))
    family, is_one = ownimpl.emissions.base.FAMILIES[fields.pop("family")], len(sequences) == 1
    fields = {
        name: fields[name] for name in (*family.parameters, *family.settings) if name in fields and name != "symbols"
    }
    transition: Any = model.transition if hasattr(model.transition, "shape") else model.to_dict()["transition"]

    def infer(hmm: ownimpl.HMM, method: str) -> Any:
        if is_one:
            return [getattr(hmm, method)(sequences[0], inputs=inputs and inputs[0])]
        return getattr(hmm, method)(ownimpl.Batch(sequences, inputs))

    def call() -> object:
        hmm = ownimpl.HMM(model.start, transition, family(**fields))
        if operation == "fit":
            hmm = hmm.fit(sequences, steps, tol=None).model
            return hmm, [best.path for best in infer(hmm, "viterbi")]
        return hmm.em_step(sequences, inputs=inputs) if operation == "em_step" else infer(hmm, operation)

    return call, lambda result: [best.path for best in result] if operation == "viterbi" else result
