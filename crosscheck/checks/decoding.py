"""Decoding. A path is judged by its exact score, never by comparing it with another path."""

from functools import partial

import numpy as np

from crosscheck.checks.check import Check, each_sequence, on_request, varied
from crosscheck.checks.inference.tables import exact_posteriors
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.dtype_range import holds_parameter_below
from crosscheck.judging.expectation import Expectation, Malformed, Reader
from crosscheck.judging.parts import Part, Path, as_path, score
from crosscheck.judging.tolerances import IllConditioned
from crosscheck.referee.balls import nats
from crosscheck.referee.decoding import best_path, best_paths, path_probability
from crosscheck.referee.inference import Lattice
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Dtype, Json

N_BEST = varied(5, 3)


def read_decoding(value: object, suffix: str = "", steps: int = 0) -> Json:
    """A path, or (path, log probability). Given its `steps`, a column of two states is not taken for such a pair."""
    match value:
        case [list() | np.ndarray() as path, score] if not (
            steps == 2 and np.array(value, dtype=object).shape == (2, 1)
        ):
            return {f"path{suffix}": path} | ({} if score is None else {f"score{suffix}": score})
    return {f"path{suffix}": value}


def _reader(case: Case, index: int) -> Reader:
    return partial(read_decoding, steps=len(case.fixture.sequences[index]) - case.fixture.model.lags)


def exact_path(case: Case, index: int) -> tuple[int, ...]:
    return tuple(case.about(index, "best", best_path))


def ranked_paths(case: Case, index: int, n: int) -> list[tuple[int, ...]]:
    paths = case.about(index, ("best", n), lambda lattice: tuple(path for path, _ in best_paths(lattice, n)))
    return list(paths)


def exact_score(case: Case, index: int, path: tuple[int, ...]) -> float:
    return float(case.about(index, path, lambda lattice: nats(path_probability(lattice, path))))


def shortfall(case: Case, index: int, best: tuple[int, ...], path: tuple[int, ...]) -> float:
    """As a ratio: a difference of two rounded scores would lose a near tie."""

    def behind(lattice: Lattice) -> float:
        return -nats(path_probability(lattice, path) / path_probability(lattice, best))

    return 0.0 if path == best else float(case.about(index, (best, path), behind))


def has_clear_winner(case: Case, index: int, dtype: Dtype) -> bool:
    best, *others = ranked_paths(case, index, 2)
    tolerance = case.tolerance(dtype, index)
    return all(shortfall(case, index, best, path) > tolerance.path() * tolerance.path_slack for path in others)


def _scored(case: Case, index: int, dtype: Dtype, best: tuple[int, ...], suffix: str = "") -> dict[str, Part]:
    tolerance, right = case.tolerance(dtype, index), exact_score(case, index, best)
    allowed = tolerance.path(behind=exact_score(case, index, exact_path(case, index)) - right)
    measure = partial(shortfall, case, index, best)
    path = Path(np.array(best), allowed, case.fixture.shape.states, measure, slack=tolerance.path_slack)
    return {f"path{suffix}": path, f"score{suffix}": score(right, tolerance, extra=allowed)}


def expect_viterbi(case: Case, index: int, dtype: Dtype) -> Expectation:
    case.require_possible(index)
    return Expectation(_scored(case, index, dtype, exact_path(case, index)), _reader(case, index))


def _expect_n_best(case: Case, index: int, dtype: Dtype) -> Expectation:
    def read(value: object) -> Json:
        if not isinstance(value, list) or len(value) != len(ranking):
            raise Malformed(f"expected a list of the {len(ranking)} best possible paths, not {value!r:.80}")
        entries = (read_decoding(entry, f" {n}", len(ranking[0])) for n, entry in enumerate(value))
        fields = {name: item for entry in entries for name, item in entry.items()}
        if len({str(fields[f"path {n}"]) for n in range(len(value))}) < len(value):
            raise Malformed("the same path is listed twice", "repeated path")
        return fields

    case.require_possible(index)
    ranking = ranked_paths(case, index, N_BEST(case.fixture))
    lag = exact_score(case, index, ranking[0]) - exact_score(case, index, ranking[-1])
    if holds_parameter_below(case.fixture, dtype) and lag > -np.log(case.tolerance(dtype, index).negligible):
        raise IllConditioned(f"a runner-up may rest on a number beyond the range of {dtype}")
    scored = (_scored(case, index, dtype, path, f" {n}") for n, path in enumerate(ranking))
    return Expectation({name: part for parts in scored for name, part in parts.items()}, read)


def _expect_posterior_decoding(case: Case, index: int, dtype: Dtype) -> Expectation:
    def worst_step(path: tuple[int, ...]) -> float:
        return float((posteriors.max(axis=1) - posteriors[np.arange(len(path)), path]).max())

    case.require_possible(index)
    posteriors, tolerance = exact_posteriors(case, index), case.tolerance(dtype, index)
    allowed, slack = 2 * tolerance.probability, tolerance.probability_slack
    best = Path(posteriors.argmax(axis=1), allowed, posteriors.shape[1], worst_step, "in posterior at one step", slack)
    return Expectation({"path": best}, _reader(case, index))


def _expect_decoding_score(case: Case, index: int, dtype: Dtype) -> Expectation:
    """Only the score is judged here, and only where the path is not in doubt."""
    case.require_possible(index)
    posteriors, tolerance = exact_posteriors(case, index), case.tolerance(dtype, index)
    doubt = 2 * tolerance.probability * tolerance.probability_slack
    if ((posteriors.max(axis=1, keepdims=True) - posteriors <= doubt).sum(axis=1) > 1).any():
        raise NoRightAnswer
    right = exact_score(case, index, as_path(posteriors.argmax(axis=1)))
    return Expectation({"score": score(right, tolerance)}, _reader(case, index))


VITERBI = Check("viterbi", "The most probable path, and its score", each_sequence(Operation.VITERBI, expect_viterbi))
POSTERIOR_DECODING = Check(
    "posterior_decoding",
    "The most probable state at each step",
    each_sequence(Operation.POSTERIOR_DECODE, _expect_posterior_decoding),
)
DECODING_SCORE = Check(
    "decoding_score",
    "The log probability given with a posterior decoding",
    each_sequence(Operation.POSTERIOR_DECODE, _expect_decoding_score),
    on_request,
)
N_BEST_PATHS = Check(
    "n_best", "The most probable paths, in order", each_sequence(Operation.N_BEST, _expect_n_best, N_BEST), on_request
)
