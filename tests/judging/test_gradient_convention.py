"""Slopes under the conventions. The answers here are central differences, which share no formula with the check."""

import numpy as np
import pytest

from crosscheck.adapters.ownimpl import adapter as right
from crosscheck.diagnosis.mistakes.textbook import Textbook
from crosscheck.judging.conventions import NO_SLOPE_AT_ZERO, NORMALISED_ROWS, TRANSITION_FIRST
from crosscheck.targets.worker.model import AdapterModel
from tests.judging.test_conventions import result_of

EVERY_TABLE = ("start", "transition", "probs")
STEP = 1e-6


def differences(normalised, moves_first=False, scale=1):
    def score(tables, sequences):
        sums = {name: tables[name].sum(axis=-1, keepdims=True) for name in EVERY_TABLE}
        if "end" in tables:
            sums["end"] = sums["transition"][:, 0] + tables["end"]
            sums["transition"] = sums["end"][:, None]
        fields = {name: table / sums[name] if name in normalised else table for name, table in tables.items()}
        hmm = Textbook(AdapterModel({**fields, "emission": {"family": "categorical", "probs": fields["probs"]}}))
        hmm.moves_first = moves_first
        return sum(map(hmm.log_likelihood, sequences))

    def gradient(model, sequences):
        def slope(name, cell):
            step = np.zeros(tables[name].shape)
            step[cell] = STEP * tables[name][cell]
            up, down = (score({**tables, name: tables[name] + sign * step}, sequences) for sign in (1, -1))
            return scale * (up - down) / (2 * step[cell])

        tables = {"start": model.start, "transition": model.transition, "probs": model.emission.probs}
        tables |= {} if model.end is None else {"end": model.end}
        for name, slopes in {n: [slope(n, cell) for cell in np.ndindex(t.shape)] for n, t in tables.items()}.items():
            setattr(model.emission if name == "probs" else model, name, np.reshape(slopes, tables[name].shape))
        return model

    return gradient


def judged(declared, gradient, fixture="categorical-01"):
    result = result_of("gradient", fixture, declared, gradient=gradient, DTYPE="float32")  # differences lose digits
    return result.verdict, result.convention or None


@pytest.mark.parametrize("normalised", [EVERY_TABLE, ("start", "transition"), ("probs",)])
def test_normalised_rows_are_a_convention_only_where_declared(normalised):
    assert judged([NORMALISED_ROWS], differences(normalised)) == ("convention", NORMALISED_ROWS)
    assert judged([], differences(normalised))[0] == "wrong"


def test_the_declaration_keeps_free_slopes_right_and_wrong_slopes_wrong():
    assert judged([NORMALISED_ROWS], differences(()))[0] == "pass"
    assert judged([NORMALISED_ROWS], differences(EVERY_TABLE, scale=1.01))[0] == "wrong"


def test_an_end_is_normalised_with_its_row():
    gradient = differences((*EVERY_TABLE, "end"))
    assert judged([NORMALISED_ROWS], gradient, "end-categorical-2") == ("convention", NORMALISED_ROWS)


@pytest.mark.parametrize(("declared", "normalised"), [([], ()), ([NORMALISED_ROWS], EVERY_TABLE)])
def test_slopes_under_a_transition_before_the_first_emission(declared, normalised):
    declared = [TRANSITION_FIRST, *declared]
    assert judged(declared, differences(normalised, moves_first=True)) == ("convention", " and ".join(declared))
    assert judged(declared, differences(normalised))[0] == "wrong"


@pytest.mark.parametrize(
    ("declared", "spoilt", "is_right"),
    [([NO_SLOPE_AT_ZERO], np.equal, True), ([], np.equal, False), ([NO_SLOPE_AT_ZERO], np.greater, False)],
)
def test_only_the_slope_of_a_probability_of_zero_may_be_left_out(declared, spoilt, is_right):
    def gradient(model, sequences):
        slopes = right.gradient(model, sequences)
        return {**slopes, "transition": np.where(spoilt(model.transition, 0), np.nan, slopes["transition"])}

    assert (judged(declared, gradient, "left-to-right")[0] != "wrong") is is_right
