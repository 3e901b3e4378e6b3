"""The target `yours`: the user's own object, with its options, on the data in the dtype that it came in."""

import copy
import io
import logging
import tempfile
import threading
import time
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from crosscheck.auditing.audit import BUDGET, add_site, distinct, target_of
from crosscheck.auditing.calls import Judge, JudgedCall
from crosscheck.auditing.effects import history_notes, option_notes
from crosscheck.auditing.plots import add_to_plots
from crosscheck.auditing.recording import History, read_recording
from crosscheck.execution.plot_data import training_steps
from crosscheck.execution.record import YOURS, CallSite, Run
from crosscheck.execution.trial import fixture_record
from crosscheck.judging.case import Case
from crosscheck.judging.verdicts import VERDICTS
from crosscheck.targets.recorder.hooks import Hooks
from crosscheck.user_data.objects import Use, exchange_for
from crosscheck.user_data.pipelines import as_arrays

_TURN = threading.Lock()  # the hooks are on the library's classes


def add_yours(run: Run, model: object, case: Case, dtype: str, checks: Collection[str], seconds: float) -> None:
    """Calls a copy of the object under the recorder, and judges those calls as an audit would."""
    exchange, fixture = exchange_for(model), case.fixture
    beside = {"inputs": fixture.inputs} if fixture.inputs else {}
    uses = exchange.uses(copy.deepcopy(model), as_arrays(fixture, dtype), max(training_steps(fixture), 1), **beside)
    wanted = {*checks, *(["posterior_decoding"] if "viterbi" in checks else ())}
    with _TURN, tempfile.TemporaryDirectory(prefix="crosscheck-", ignore_cleanup_errors=True) as folder:
        late, judge = _call((use for use in uses if use[0] in wanted), Path(folder), seconds), Judge()
        calls = [
            judge.judge(call.model_copy(update={"features": fixture.features}), YOURS, fixture.id, BUDGET / 10)
            for call in read_recording(Path(folder)).calls
        ]
        if not calls:
            return
        run.targets.insert(0, target_of(YOURS, [each.call for each in calls]))
        run.fixtures = run.fixtures or [fixture_record(case)]
        _add_results(run, calls)
        reason = "its time was up; timeout= gives more"
        run.calls += [CallSite(target=YOURS, method=check, verdict="inconclusive", reason=reason) for check in late]
        add_to_plots(run.plots, case, calls, is_whole="log_likelihood" not in late)

        history = History(**exchange.history(model)) if hasattr(exchange, "history") else History()
        settings = [setting for each in calls if each.call.training for setting in each.call.training.settings]
        run.notes = distinct(
            [
                *(note for each in calls for note in each.notes if note.kind in ("option", "improper")),
                *option_notes([each.fitted for each in calls if each.fitted]),
                *(() if any(each.has_failed for each in calls) else history_notes(history, settings)),
                *run.notes,
            ]
        )


def _call(uses: Iterable[Use], folder: Path, seconds: float) -> list[str]:
    """Gives the checks for which the time ran out. A call that has begun cannot be stopped."""
    hooks, deadline, late = Hooks(folder, threading.get_ident()), time.monotonic() + seconds, []
    hooks.install()
    try:
        with _unnoticed():
            for check, use in uses:
                if time.monotonic() > deadline:
                    late.append(check)
                    continue
                with suppress(Exception):  # it is in the recording
                    use()
    finally:
        hooks.remove()
    return list(dict.fromkeys(late))


@contextmanager
def _unnoticed() -> Iterator[None]:
    """Our calls print nothing, and draw none of the user's random numbers."""
    state, level, text = np.random.get_state(), logging.root.manager.disable, io.StringIO()  # noqa: NPY002
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(text), redirect_stderr(text):
            yield
    finally:
        logging.disable(level)
        np.random.set_state(state)  # noqa: NPY002


def _add_results(run: Run, calls: Sequence[JudgedCall]) -> None:
    """Where a check took several calls, the worst result stands for them."""
    results = [result for each in calls for result, _ in each.results]
    worst = {result.check: result for result in sorted(results, key=lambda result: -VERDICTS.index(result.verdict))}
    # What the object is not made for, the other targets answer.
    is_optional = any(each.is_judged for each in calls)
    for method in dict.fromkeys(each.call.site.method for each in calls):
        own = [each for each in calls if each.call.site.method == method]
        shown = [
            replace(each, results=[p for p in each.results if worst[p[0].check] is p[0]], is_optional=is_optional)
            for each in own
        ]
        if any(each.results for each in shown) or not any(each.is_judged for each in own):
            add_site(run, YOURS, method, len(own), shown, None)
