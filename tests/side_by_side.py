"""The main job as the tests see it: one run of every library on every fixture, which they all share."""

import pytest

from crosscheck.execution.agreement import agree
from crosscheck.execution.schedule import connected, run_trials
from crosscheck.targets.registry import SHIPPED
from crosscheck.workflows.run import Suite, record

SUITE = Suite.select()
TARGETS = {target.name: target for target in SHIPPED if not target.on_request or target.name == "dynamax"}
USUAL = [name for name, target in TARGETS.items() if not target.on_request]
# A library's defaults are asked little, and are held by the tests of the whole run.
ASKED_EVERYTHING = [name for name, target in TARGETS.items() if not target.is_default]
# Ordinary models that all three libraries offer.
ORDINARY = {
    f.id: f for f in SUITE.fixtures if f.id.startswith(("categorical-", "gaussian-diag-", "gaussian-full-", "poisson-"))
}
ORDINARY = {
    name: fixture for name, fixture in ORDINARY.items() if fixture.tier == "core" and fixture.source == "generated"
}

LIKELIHOODS = (
    "log_likelihood",
    "alpha",
    "beta",
    "posteriors",
    "expected_transitions",
    "filter",
    "fixed_lag",
    "forecast",
    "information_criteria",
)
PATHS = ("viterbi", "posterior_decoding", "decoding_score", "n_best")
TRAINING = (
    "em_step",
    "fit",
    "sequence_weights",
    "priors",
    "frozen",
    "variance_floor",
    "supervised",
    "viterbi_training",
    "variational",
    "gradient",
    "discriminative",
)

in_one_process = pytest.mark.xdist_group("side-by-side")
each_ordinary_fixture = pytest.mark.parametrize("fixture", ORDINARY.values(), ids=ORDINARY)


def each_target(but=()):
    marks = {name: [pytest.mark.slow] if TARGETS[name].on_request else [] for name in ASKED_EVERYTHING}
    return pytest.mark.parametrize("target", [pytest.param(n, marks=marks[n]) for n in marks if n not in but])


class Comparison:
    def __init__(self, targets, suite):
        with connected(targets) as connections:
            trials = run_trials(connections, suite.cases, suite.checks)
            self.run = record(trials, suite)
        self.trials = {(c.target.name, t.check.id, t.fixture.id): t for c, own in trials.items() for t in own}
        self.results = {(r.target, r.check, r.fixture): r for r in self.run.results}

    def of(self, target, check):
        found = [result for result in self.run.results if (result.target, result.check) == (target, check)]
        assert found, "nothing was asked"
        return found

    def against_the_referee(self, target, check):
        """By fixture, the answers that are not the referee's. A library's known faults must still be there."""
        results = self.of(target, check)
        # ownimpl takes sequences of any lengths, and so has no padded form.
        must_offer = target == "ownimpl" and check != "padded_batch"
        if must_offer or (target.startswith("ownimpl") and results[0].symptom != "not offered"):
            good = [
                r for r in results if r.verdict == "pass" and (r.tier != "core" or r.digits is None or r.digits >= 11)
            ]
        else:
            good = [r for r in results if r.known or not r.failed]
        stale = [
            case
            for each in self.run.stale
            if each.target == target
            for case in each.cases
            if case.startswith(f"{check} on")
        ]
        return {r.fixture: r.message for r in results if r not in good} | dict.fromkeys(
            stale, "a known finding is gone"
        )

    def against_ownimpl(self, target, check):
        """The fixtures on which the two answers differ from each other, with no referee, and no known fault is why."""
        results = (r for r in self.of(target, check) if not r.known and r.verdict in ("pass", "wrong", "error"))
        pairs = [(self.trials["ownimpl", check, r.fixture], self.trials[target, check, r.fixture]) for r in results]
        # Where a variance collapses, raising is right too.
        answered = [pair for pair in pairs if "raised" not in (trial.judgement.choice for trial in pair)]
        return [ours.fixture.id for ours, theirs in answered if not agree(ours, theirs)]
