"""What the top of a comparison says, and in what order."""

from crosscheck.report.run.causes import entries
from crosscheck.report.run.document import report_files
from crosscheck.report.run.libraries import libraries
from crosscheck.report.run.matrix import right_values
from crosscheck.report.run.scoreboard import scoreboard
from crosscheck.report.run.side_by_side import joined
from crosscheck.targets.protocol import Gap
from tests.report.samples import renamed


def rows(*runs):
    (run,) = joined(runs)
    return scoreboard(run, libraries(run, entries(run)))


def test_separate_runs_open_with_who_is_right(run, ours):
    top = report_files([run, ours], with_plots=False)["report.md"].split("\n\n")[1].splitlines()
    assert top == [
        "- **Right on all that was tried:** hmmlearn-log, ownimpl.",
        "- **Right on ordinary input, but fragile:** hmmlearn-scaling.",
    ]


def test_one_fault_on_ordinary_input_outweighs_many_on_extreme_input(run, ours):
    rare, common = renamed(run, "rare"), renamed(run, "common")
    rare.results += [result for result in rare.results if result.failed] * 50
    next(result for result in common.results if result.failed and result.check == "log_likelihood").tier = "core"
    found = rows(common, rare, ours)
    assert [row.library.id for row in found] == ["ownimpl", "rare", "common"]
    assert [row.modes[-1][1][0].words for row in found] == ["right", "extreme", "ordinary"]


def test_a_default_mode_that_was_asked_less_never_looks_better(run, ours):
    flipped = run.model_copy(deep=True)
    flipped.targets[0].is_default = True
    (_, grades), _ = rows(flipped, ours)[1].modes
    assert [grade.words for grade in grades[:3]] == ["see scaling", "", "right"]


def test_two_runs_of_one_library_stay_apart(run):
    assert len(joined([run, run])) == 2


def test_what_a_budget_left_out_is_named(run, ours):
    cut = ours.model_copy(deep=True)
    left = {"verdict": "inconclusive", "symptom": Gap.OUT_OF_REACH, "message": "its 5 s ran out"}
    cut.results = [
        r.model_copy(update=left) if r.fixture == "steps-800" and r.check == "viterbi" else r for r in cut.results
    ]
    for name in ("report.md", "report.html"):
        assert "Left out for time: 1 case of viterbi (its 5 s ran out)" in report_files([run, cut], False)[name]


def test_a_right_value_is_not_borrowed_where_a_check_asks_several_things(ours):
    mixed = ours.model_copy(update={"results": [r.model_copy(update={"check": "higher_order"}) for r in ours.results]})
    assert right_values(ours) and not right_values(mixed)
