"""The referee against enumeration of every path, in exact fractions."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from flint import arb
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from crosscheck.referee.balls import Imprecise, log
from crosscheck.referee.decoding import best_path, best_paths
from crosscheck.referee.gradient import gradient
from crosscheck.referee.higher_order import Chain
from crosscheck.referee.rules import Rules
from crosscheck.referee.stationary import stationary
from tests.referee.plain import referee_of

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def rows(count, size):
    """In sixteenths, which floats hold exactly."""
    cuts = st.lists(st.integers(0, 16), min_size=size - 1, max_size=size - 1).map(
        lambda c: np.diff([0, *sorted(c), 16]) / 16
    )
    return st.lists(cuts, min_size=count, max_size=count).map(np.array)


@st.composite
def problems(draw, sizes=(1, 2, 3), ends=(False, True)):
    states, has_end = draw(st.sampled_from(sizes)), draw(st.sampled_from(ends))
    moves = draw(rows(states, states + has_end))
    model = {"start": draw(rows(1, states))[0].tolist(), "transition": moves[:, :states].tolist()}
    model |= {"end": moves[:, -1].tolist()} if has_end else {}
    model["emission"] = {"family": "categorical", "probs": draw(rows(states, 3)).tolist()}
    return model, draw(st.lists(st.sampled_from([0, 1, 2, 0, 1, 2, None]), min_size=1, max_size=4))


def joints(model, sequence, ends=True):
    """P(observations, path) for every path."""
    probs, found = model["emission"]["probs"], {}
    for path in itertools.product(range(len(probs)), repeat=len(sequence)):
        factors = [model["start"][path[0]], model["end"][path[-1]] if ends and "end" in model else 1]
        factors += [model["transition"][i][j] for i, j in itertools.pairwise(path)]
        factors += [probs[k][x] for k, x in zip(path, sequence, strict=True) if x is not None]
        found[path] = math.prod(map(Fraction, factors))
    return found


def marginal(weights, t, states):
    return [float(sum(p for path, p in weights.items() if path[t] == k) / sum(weights.values())) for k in range(states)]


def about(model, sequence, question):
    return referee_of(model, [sequence]).ask(lambda problem: question(problem.lattices[0]))


def same(actual, expected):
    np.testing.assert_allclose(
        actual, np.array(expected, dtype=float), rtol=3e-16, atol=0, equal_nan=False, strict=True
    )


@quick
@given(problems())
def test_likelihood_and_best_paths(problem):
    weights = joints(*problem)
    assert about(*problem, lambda lattice: lattice.likelihood) == float(sum(weights.values()))
    best = about(*problem, lambda lattice: tuple(best_paths(lattice, 4)))
    assert [weights[path] for path, _ in best] == sorted(filter(None, weights.values()), reverse=True)[:4]
    assert len({path for path, _ in best}) == len(best)
    assert not best or weights[about(*problem, best_path)] == max(weights.values())


@quick
@given(problems())
def test_smoothing_filtering_and_forecasting(problem):
    (model, sequence), weights = problem, joints(*problem)
    assume(any(weights.values()))
    states, steps = len(model["start"]), range(len(sequence))
    same(about(*problem, lambda lattice: lattice.posteriors), [marginal(weights, t, states) for t in steps])
    for lag in (0, 1):
        seen = [marginal(joints(model, sequence[: t + lag + 1], ends=False), t, states) for t in steps]
        same(about(*problem, lambda lattice, lag=lag: lattice.fixed_lag(lag) if lag else lattice.filtered()), seen)
    if any((onward := joints(model, [*sequence, None, None], ends=False)).values()):
        same(about(*problem, lambda lattice: lattice.forecast(2))[1], marginal(onward, -1, states))


@quick
@given(problems())
def test_em_step(problem):
    (model, sequence), weights = problem, joints(*problem)
    assume(any(weights.values()))
    counts, states = Counter(), range(len(model["start"]))
    for path, weight in weights.items():
        events = [
            ("start", path[0]),
            ("move", path[-1], "end"),
            *(("move", *pair) for pair in itertools.pairwise(path)),
        ]
        for event in [*events, *(("emit", k, x) for k, x in zip(path, sequence, strict=True))]:
            counts[event] += weight

    def shares(events, old):
        total = sum(counts[event] for event in events)
        return [counts[event] / total for event in events] if total else old

    new = {name: value for name, (value, *_) in referee_of(model, [sequence]).ask(lambda p: p.em_step(Rules())).items()}
    same(new["start"], shares([("start", k) for k in states], None))
    for k in states:
        ends = ["end"] * ("end" in model)
        old = [*model["transition"][k], *(model[name][k] for name in ends)]
        same(
            [*new["transition"][k], *(new[name][k] for name in ends)],
            shares([("move", k, j) for j in [*states, *ends]], old),
        )
        same(new["probs"][k], shares([("emit", k, x) for x in range(3)], model["emission"]["probs"][k]))


@quick
@given(problems())
def test_gradient_of_the_start(problem):
    """The likelihood is linear in the start, so each slope is a ratio of two likelihoods."""
    (model, sequence), total = problem, sum(joints(*problem).values())
    assume(total)
    slopes = [sum(joints({**model, "start": unit}, sequence).values()) / total for unit in np.eye(len(model["start"]))]
    same(referee_of(model, [sequence]).ask(gradient)["start"], slopes)


@pytest.mark.parametrize("count", [3, 1.5e25, 1.5e50])
def test_a_steep_slope_is_not_bent_by_the_step(count):
    model = {"start": [1], "transition": [[1]], "emission": {"family": "poisson", "rates": [[8]]}}
    same(referee_of(model, [[[count]]]).ask(gradient)["rates"], [[Fraction(count) / 8 - 1]])


@quick
@given(problems(sizes=[3], ends=[False]), rows(9, 3))
def test_second_order_chains(problem, second):
    model, sequence = problem
    second, weights = second.reshape(3, 3, 3).tolist(), {}
    for path in itertools.product(range(3), repeat=len(sequence)):
        factors = [model["start"][path[0]], *(model["transition"][i][j] for i, j in itertools.pairwise(path[:2]))]
        factors += [second[path[t - 2]][path[t - 1]][path[t]] for t in range(2, len(path))]
        factors += [model["emission"]["probs"][k][x] for k, x in zip(path, sequence, strict=True) if x is not None]
        weights[path] = math.prod(map(Fraction, factors))
    assume(any(weights.values()))
    chain = Chain(model["start"], [model["transition"], second])
    same(about(*problem, lambda lattice: chain.likelihood(lattice.densities)), sum(weights.values()))
    same(
        about(*problem, lambda lattice: chain.posteriors(lattice.densities)),
        [marginal(weights, t, 3) for t in range(len(sequence))],
    )
    assert weights[about(*problem, lambda lattice: chain.best_path(lattice.densities))] == max(weights.values())


def chain_only(transition):
    states = len(transition)
    emission = {"family": "categorical", "probs": [[1]] * states}
    return referee_of({"start": np.eye(states)[0].tolist(), "transition": transition, "emission": emission}, [[0]])


def test_stationary_distributions():
    def of(transition):
        return chain_only(transition).ask(lambda problem: stationary(problem.model))

    same(of([[0.75, 0.25], [0.5, 0.5]]), [2 / 3, 1 / 3])
    same(of([[0, 1, 0], [0, 0, 1], [0, 1, 0]]), [0, 0.5, 0.5])
    assert of([[1, 0], [0, 1]]) is None


def test_precision_rises_until_the_answer_is_proven():
    assert chain_only([[1]]).ask(lambda _: (1 + arb(2) ** -500 / 3) - 1) == 2.0**-500 / 3
    with pytest.raises(Imprecise):
        chain_only([[1]]).ask(lambda _: arb(1, 0.1))


def test_nothing_underflows():
    model = {"start": [1], "transition": [[1]], "emission": {"family": "categorical", "probs": [[2.0**-1000, 1]]}}
    same(about(model, [0] * 5000, lambda lattice: log(lattice.likelihood)), -5_000_000 * math.log(2))
