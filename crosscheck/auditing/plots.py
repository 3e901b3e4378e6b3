"""What the report draws of recorded calls."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import product, takewhile

import numpy as np

from crosscheck.auditing.audit import JudgedSite
from crosscheck.auditing.calls import JudgedCall
from crosscheck.auditing.recording import Call
from crosscheck.execution.plot_data import decoding_of, likelihoods_of
from crosscheck.execution.record import YOURS, PlotData, Training
from crosscheck.judging.case import Case
from crosscheck.referee import Undecided
from crosscheck.targets.worker.wire import encode
from crosscheck.user_data.pipelines import as_arrays


def plots_of(sites: Sequence[JudgedSite]) -> PlotData:
    """Of a script: a decoding and a fit, of those that went wrong or else the longest."""

    def rank(each: JudgedCall) -> tuple[bool, bool, int]:
        return each.has_failed, "viterbi" in each.call.answers, len(each.call.values)

    calls, plots = [each for site in sites for each in reversed(site.calls) if each.fixture], PlotData()
    if shown := max((each for each in calls if each.case), key=rank, default=None):
        assert shown.case and shown.fixture
        path = np.asarray(shown.call.answers.get("viterbi"))
        paths = (
            {shown.call.site.library: shown.call.split(path)} if path.shape == (shown.call.steps_with_states,) else {}
        )
        with suppress(Undecided):
            decoding = decoding_of(shown.case, paths)
            plots.decodings = [decoding.model_copy(update={"fixture": shown.fixture.id})] if decoding else []
    if fitted := max((each for each in calls if each.fit and len(each.fit.curve) > 1), key=rank, default=None):
        assert fitted.fit and fitted.fixture
        curve = {step: score for step, score in sorted(fitted.fit.curve.items()) if np.isfinite(score)}
        plots.trainings = [Training(fixture=fitted.fixture.id, steps=[*curve], exact=[*curve.values()], answers={})]
    return plots


def add_to_plots(plots: PlotData, case: Case, calls: Sequence[JudgedCall], is_whole: bool) -> None:
    """The user's own object goes first, beside the other targets. `is_whole` says that it scored every sequence."""
    with suppress(Undecided):
        _add_score(plots, case, [each.call for each in calls if "log_likelihood" in each.call.answers], is_whole)
    with suppress(Undecided):
        _add_paths(plots, case, [each for each in calls if each.call.answers.get("viterbi") is not None])
    for training, fit in product(plots.trainings, (each.fit for each in calls if each.fit)):
        scores = (fit.curve.get(step, math.nan) for step in range(len(training.exact)))
        curve = [*takewhile(math.isfinite, scores)]
        if len(curve) > 1 and math.isclose(curve[0], training.exact[0], rel_tol=1e-5):
            training.answers = {YOURS: curve, **training.answers}


def _add_score(plots: PlotData, case: Case, calls: Sequence[Call], is_whole: bool) -> None:
    if scores := [call.answers["log_likelihood"] for call in calls if call.site.method == calls[0].site.method]:
        is_whole &= all(score is not None for score in scores)
        total = encode(sum(float(np.sum(score, dtype=float)) for score in scores)) if is_whole else None
        (plotted,) = plots.likelihoods = plots.likelihoods or [likelihoods_of(case, {})]
        plotted.answers = {YOURS: total, **plotted.answers}


def _add_paths(plots: PlotData, case: Case, calls: Sequence[JudgedCall]) -> None:
    # A library may have taken the sequences in another order.
    paths = {
        steps.astype(float).tobytes(): path
        for call in (each.call for each in calls)
        for steps, path in zip(call.split(call.values), call.split(np.asarray(call.answers["viterbi"])), strict=True)
    }
    own = [paths.get(steps.astype(float).tobytes()) for steps in as_arrays(case.fixture)]
    if paths and (not plots.decodings or any(each.has_failed for each in calls)):
        plots.decodings = [*filter(None, [decoding_of(case, {YOURS: own})])]
    for shown in plots.decodings:
        if (path := own[shown.sequence]) is not None:
            shown.answers = {YOURS: path[shown.first_step :][: len(shown.exact)].tolist(), **shown.answers}
