import pytest
from rich.console import Console

from crosscheck.errors import CannotRun, InputError
from crosscheck.execution.reading import read_run
from crosscheck.report.history.folder import write_history
from crosscheck.report.history.lifetimes import history_of
from crosscheck.report.history.terminal import bisection_summary, history_summary
from crosscheck.upgrades.record import Release
from crosscheck.workflows.upgrade.bisect import first_change
from crosscheck.workflows.upgrade.history import versions_in
from tests.upgrades.runs import error, result, run_of, wrong

VERSIONS = [f"1.{n}" for n in range(16)]


def shown(renderable):
    console = Console(record=True, width=200)
    console.print(renderable)
    return console.export_text()


@pytest.fixture
def history():
    lost = wrong(cause="lost-mass")
    answers = [result("unsupported"), lost, lost, None, result(), error(cause="crash"), lost]
    releases = [
        Release(version, run_of(answer)) if answer else Release(version, skipped="No wheel.")
        for version, answer in zip(VERSIONS, answers, strict=False)
    ]
    return history_of("lib", releases)


def test_a_finding_counts_as_gone_only_where_its_cases_pass(history):
    (lost,) = (lifetime for lifetime in history.lifetimes if lifetime.cause == "lost-mass")
    states = [cell.state for cell in lost.cells.values()]
    assert states == ["not offered", "wrong", "wrong", "skipped", "absent", "hidden", "wrong"]
    assert lost.spans == [("1.1", "1.2"), ("1.6", "1.6")]


def test_unexplained_failures_that_go_in_different_releases_are_different_findings():
    def release(version, *failing):
        return Release(version, run_of(*((wrong if name in failing else result)(fixture=name) for name in "abc")))

    history = history_of("lib", [release("1", "a", "b", "c"), release("2", "c"), release("3")])
    assert [[cell.failures for cell in own.cells.values()] for own in history.lifetimes] == [[2, 0, 0], [1, 1, 0]]


def test_every_format_names_the_skipped_release(history, tmp_path):
    write_history(history, tmp_path, save_runs=True)
    for text in (
        shown(history_summary(history, tmp_path)),
        *((tmp_path / f"history.{e}").read_text() for e in ("md", "html")),
    ):
        assert "Skipped" in text and "No wheel." in text and "lost-mass" in text
    assert "lost-mass" in (tmp_path / "history.svg").read_text()
    assert read_run(tmp_path / "1.4").results == [result()]


def test_a_fault_that_arrives_with_a_new_feature_is_named_in_its_release(history, tmp_path):
    assert [[own.cause for own in history.arrivals(step)] for step in history.steps[:2]] == [["lost-mass"], []]
    write_history(history, tmp_path)
    pages = [(tmp_path / f"history.{suffix}").read_text() for suffix in ("md", "html")]
    assert all(
        "came with a new feature" in text.lower() for text in [shown(history_summary(history, tmp_path)), *pages]
    )


def test_a_history_in_which_nothing_ran_is_no_success():
    with pytest.raises(CannotRun, match="No wheel"):
        history_of("lib", [Release("1", skipped="No wheel.")])


def bisected(breaks_at, unbuildable=()):
    asked = []

    def run(version):
        asked.append(version)
        answer = wrong() if VERSIONS.index(version) >= breaks_at else result()
        return Release(version, skipped="No wheel.") if version in unbuildable else Release(version, run_of(answer))

    return first_change(VERSIONS, run), asked


@pytest.mark.parametrize("breaks_at", range(1, 16))
def test_bisection_finds_the_first_release_by_halving(breaks_at):
    found, asked = bisected(breaks_at)
    assert (found.diff.old, found.diff.new) == (VERSIONS[breaks_at - 1], VERSIONS[breaks_at])
    assert len(asked) == len(set(asked)) <= 6


def test_bisection_does_not_blame_the_neighbour_of_a_release_that_cannot_be_built():
    found, _ = bisected(7, unbuildable=("1.0", "1.7", "1.15"))
    assert "in lib 1.8, or in 1.7, which could not be run" in shown(bisection_summary("lib", found, VERSIONS))


def test_bisection_says_when_the_ends_answer_alike():
    found, asked = bisected(99)
    assert asked == ["1.0", "1.15"]
    assert "1.0 and 1.15 answer alike" in shown(bisection_summary("lib", found, VERSIONS))


def test_bisection_needs_two_releases():
    with pytest.raises(CannotRun, match="too few releases"):
        bisected(3, unbuildable=VERSIONS[1:])


@pytest.mark.parametrize(("span", "words"), [("0.3", "FIRST..LAST"), ("a..b", "FIRST..LAST"), ("2..1", "as 1..2")])
def test_a_bad_range_is_refused(span, words):
    with pytest.raises(InputError, match=words):
        versions_in("hmmlearn", span)
