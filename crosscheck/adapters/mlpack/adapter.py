"""mlpack's four HMM programs, through its Python binding."""

from __future__ import annotations

import pickle
import tempfile
from collections import OrderedDict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mlpack
import numpy as np

if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import SimpleNamespace

    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, Tables

FAMILIES = ["categorical", "gaussian", "gaussian_mixture"]
TRAINED = {"families": ["categorical", "gaussian"], "covariance_types": ["full"]}
DIAGONAL_TOO = {**TRAINED, "covariance_types": ["full", "diag"]}
LIMITS = {"em_step": DIAGONAL_TOO, "supervised": DIAGONAL_TOO, "default_fit": TRAINED, "round_trip": DIAGONAL_TOO}
TIMEOUT = 60
PACKAGES = ["mlpack", "numpy"]
BRIDGES = {
    "parameters": "The binding takes none. A model of one state is trained on made-up data, and its parameters are "
    "replaced through get_cpp_params() and set_cpp_params().",
    "covariances": "That form holds each covariance's Cholesky factor, inverse and log determinant too, which numpy "
    "works out. A Gaussian always has a full matrix; a diagonal or spherical mixture is a diag_gmm.",
    "diagonal training": "One step from a diagonal Gaussian is read off the diagonal of the full matrix.",
    "exactly one step": "There is no limit on steps. Training stops once the log-likelihood moves by less than the "
    "tolerance, counting from 0 at first, so the tolerance is set just below its size.",
    "mixtures": "Their training is not judged, as each step fits every mixture afresh.",
    "training data": "Written to CSV files, with batch=True.",
    "samples": "hmm_generate() starts from a given state, so the adapter draws the first state.",
    "saving": "pickle.",
}


def kind_of(emission: SimpleNamespace) -> str:
    if emission.family == "gaussian_mixture":
        return "gmm" if emission.covariance_type in ("full", "tied") else "diag_gmm"
    return "discrete" if emission.family == "categorical" else "gaussian"


def train(sequences: Sequence[np.ndarray], paths: Sequence[np.ndarray] = (), **options: object) -> Any:
    with tempfile.TemporaryDirectory() as folder:

        def listed(name: str, tables: Sequence[np.ndarray]) -> str:
            files = [Path(folder, f"{name}-{number}.csv") for number in range(len(tables))]
            for file, table in zip(files, tables):
                np.savetxt(file, table, fmt="%.17g", delimiter=",")
            Path(folder, name).write_text("".join(f"{file}\n" for file in files))
            return str(Path(folder, name))

        if len(paths):
            options["labels_file"] = listed("labels", paths)
        return mlpack.hmm_train(input_file=listed("data", sequences), batch=True, **options)["output_model"]


def fields_of(parameters: Tables) -> Tables:
    return parameters["HMMModel"]["value0"]["smartPointer"]["ptr_wrapper"]["data"]


def normal(mean: np.ndarray, covariance: np.ndarray, is_diagonal: bool) -> Tables:
    """The binding transposes every array, and a row becomes its column vector."""
    matrix = covariance if covariance.ndim == 2 else np.eye(len(mean)) * covariance
    try:
        lower = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise NotImplementedError("its stored form needs a covariance that has a Cholesky factor") from None
    if is_diagonal:
        tables = {"covariance": np.diag(matrix)[None], "invCov": 1 / np.diag(matrix)[None]}
    else:
        inverse = np.linalg.inv(lower)
        tables = {"covariance": matrix, "covLower": lower.T, "invCov": inverse.T @ inverse}
    return OrderedDict(mean=mean[None], **tables, logDetCov=2 * float(np.log(np.diag(lower)).sum()))


def distribution(emission: SimpleNamespace, state: int) -> Tables:
    if emission.family == "categorical":
        row = emission.probs[state].tolist()
        return OrderedDict(probabilities=[OrderedDict(n_rows=str(len(row)), n_cols="1", vec_state="1", elem=row)])
    means, is_tied = emission.means[state], emission.covariance_type == "tied"
    if emission.family == "gaussian":
        return normal(means, emission.covariances if is_tied else emission.covariances[state], False)
    covariances = [emission.covariances[state]] * len(means) if is_tied else emission.covariances[state]
    parts = [normal(*each, kind_of(emission) == "diag_gmm") for each in zip(means, covariances)]
    weights = emission.weights[state][None]
    return OrderedDict(gaussians=len(means), dimensionality=means.shape[1], dists=parts, weights=weights)


def build(model: AdapterModel) -> Any:
    emission = model.emission
    tables = model.start, model.transition, *(each for each in vars(emission).values() if isinstance(each, np.ndarray))
    if not all(np.isfinite(table).all() for table in tables):
        raise NotImplementedError("set_cpp_params() cannot carry a number that is not finite")
    built = train([np.arange(4)], type=kind_of(emission), states=1, gaussians=1, seed=1)
    parameters = built.get_cpp_params()
    fields_of(parameters).update(
        dimensionality=1 if emission.family == "categorical" else emission.means.shape[-1],
        transition=model.transition,
        initial=model.start[None],
        emission=[distribution(emission, state) for state in range(len(model.start))],
    )
    built.set_cpp_params(parameters)
    return built


def read_back(built: Any, model: AdapterModel) -> AdapterModel:
    fields, emission = fields_of(built.get_cpp_params()), model.emission
    model.start, model.transition = fields["initial"][0], fields["transition"]
    if emission.family == "categorical":
        emission.probs = np.array([each["probabilities"][0]["elem"] for each in fields["emission"]])
    else:
        emission.means = np.array([each["mean"][0] for each in fields["emission"]])
        emission.covariances = np.array([each["covariance"] for each in fields["emission"]])
        if emission.covariance_type == "diag":
            emission.covariances = diagonals(emission.covariances)
    return model


def diagonals(matrices: np.ndarray) -> np.ndarray:
    if np.isfinite(matrices).all() and np.linalg.cond(matrices).max() > 0.999e5:
        raise NotImplementedError("its cap on a full matrix's condition number has changed the diagonal")
    return np.diagonal(matrices, axis1=1, axis2=2)


def rows(sequence: np.ndarray) -> np.ndarray:
    return np.array(sequence[:, None] if sequence.ndim == 1 else sequence, dtype=float)


def score(built: Any, sequences: Sequence[np.ndarray]) -> float:
    return sum(mlpack.hmm_loglik(input_=rows(each), input_model=built)["log_likelihood"] for each in sequences)


def log_likelihood(model: AdapterModel, sequence: np.ndarray) -> float:
    return score(build(model), [sequence])


def viterbi(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return mlpack.hmm_viterbi(input_=rows(sequence), input_model=build(model))["output"].ravel()


def em_step(model: AdapterModel, sequences: Sequence[np.ndarray]) -> AdapterModel:
    built = build(model)
    before = score(built, sequences)
    tolerance = abs(before) * (1 - 1e-12)
    if not 0 < tolerance < np.inf:
        raise NotImplementedError("no tolerance stops this training after one step")
    trained = train(sequences, input_model=built, tolerance=tolerance)
    if abs(score(trained, sequences) - before) >= tolerance:
        raise NotImplementedError("no tolerance stops this training after one step")
    return read_back(trained, model)


def supervised(
    model: AdapterModel, sequences: Sequence[np.ndarray], paths: Sequence[np.ndarray], pseudocount: float
) -> AdapterModel:
    if pseudocount:
        raise NotImplementedError("it has no pseudocount")
    return read_back(train(sequences, paths, input_model=build(model)), model)


def sample(model: AdapterModel, length: int, count: int, seed: int) -> list[tuple[ArrayLike, ArrayLike]]:
    built, generator = build(model), np.random.default_rng(seed)
    firsts, seeds = generator.choice(len(model.start), count, p=model.start), generator.integers(1, 2**31, count)
    draws = [
        mlpack.hmm_generate(model=built, length=length, start_state=first, seed=each)
        for first, each in zip(firsts.tolist(), seeds.tolist())
    ]
    return [(draw["output"], draw["state"].ravel()) for draw in draws]


def default_fit(model: AdapterModel, sequences: Sequence[np.ndarray], seed: int) -> tuple[AdapterModel, float]:
    built = train(sequences, type=kind_of(model.emission), states=len(model.start), seed=seed + 1)  # 0 is the clock
    return read_back(built, model), score(built, sequences)


def round_trip(model: AdapterModel) -> AdapterModel:
    return read_back(pickle.loads(pickle.dumps(build(model))), model)
