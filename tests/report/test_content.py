"""What the report says, against what the run holds."""

import base64
import json
import re
import subprocess
import sys
import zlib
from fractions import Fraction

import pytest

from crosscheck.execution.machine_paths import portable
from crosscheck.execution.record import PlotData, Result
from crosscheck.report.run import libraries, published
from crosscheck.report.run.causes import entries
from crosscheck.report.run.document import report_files
from crosscheck.report.run.folder import write_report, write_run
from crosscheck.report.run.matrix import Matrix, cell_of
from crosscheck.report.run.side_by_side import merged, told_apart
from crosscheck.report.run.speed import Speed


def result(verdict, digits=None):
    return Result(target="t", fixture="f", check="c", tier="core", verdict=verdict, digits=digits)


@pytest.mark.parametrize(
    ("results", "cell"),
    [
        ([result("pass", 15.9), result("pass", 11.9), result("unsupported")], ("pass", "pass", "2 cases, 11 digits")),
        ([result("pass", 14), result("convention", 12)], ("convention", "convention", "2 cases, 12 digits")),
        ([result("pass", 14), result("wrong", 2), result("error")], ("wrong", "1 wrong, 1 error", "of 3, 14 digits")),
        ([result("pass"), result("inconclusive")], ("pass", "pass", "1 case, 1 not judged")),
        ([result("inconclusive")], ("inconclusive", "not judged", "1 case")),
        ([result("unsupported")], ("unsupported", "", "")),
    ],
)
def test_a_cell_shows_its_worst_verdict_and_never_passes_what_was_not_judged(results, cell):
    assert tuple(" ".join(part.split()) for part in cell_of(results, lambda each: each.verdict)) == cell


def test_the_report_command_writes_only_the_report_and_starts_no_library(folder, bench, tmp_path):
    (tmp_path / "bench.json").write_text(bench.to_json())
    forbid = "import subprocess, sys; sys.modules.update(hmmlearn=None, ownimpl=None, torch=None)"
    program = f"{forbid}; import matplotlib.figure; subprocess.Popen = None; from crosscheck.cli import main; main()"
    out = tmp_path / "out"
    subprocess.run([sys.executable, "-c", program, "report", folder, tmp_path / "bench.json", "--out", out], check=True)
    pictures = re.findall(r"!\[.*\]\((.*)\)", (out / "report.md").read_text("utf-8"))
    written = {path.relative_to(out).as_posix(): path.read_text("utf-8") for path in out.rglob("*.*")}
    assert set(written) == {"report.html", "report.md", ".crosscheck-files", *pictures}
    assert {"error", "training", "paths", "speed"} == {re.split("[/.-]", picture)[1] for picture in pictures}
    assert not [name for name, text in written.items() if sys.prefix in text or str(folder) in text]
    # The same run gives the same bytes.
    assert written["pictures/training-curves.svg"] == (folder / "pictures/training-curves.svg").read_text("utf-8")


def test_old_pictures_go_and_the_users_files_stay(run, bench, tmp_path):
    write_report([bench], tmp_path)
    (tmp_path / "pictures" / "mine.svg").write_text("mine")
    write_report([run.model_copy(update={"results": [], "plots": bench.plots})], tmp_path)
    assert [path.name for path in (tmp_path / "pictures").iterdir()] == ["mine.svg"]


def test_training_curves_start_at_the_published_value_and_follow_the_exact_one(run):
    (training,) = run.plots.trainings
    assert training.exact[:2] == pytest.approx([-413.27542, -343.76023], abs=1e-5)  # Zucchini & MacDonald, Table 4.1
    assert training.answers == dict.fromkeys(("hmmlearn-log", "hmmlearn-scaling"), pytest.approx(training.exact))


def test_real_data_comes_with_each_targets_path(run):
    assert [(len(each.observations), each.first_year) for each in run.plots.decodings] == [(107, 1900), (100, 1871)]
    for decoding in run.plots.decodings:
        assert list(decoding.answers.values()) == [decoding.exact] * 2


def test_an_erratum_stands_beside_the_right_value(run):
    lines = [line for lines in published.by_source(run).values() for line in lines]
    (erratum,) = [line for line in lines if line.printed == "0.086"]
    assert (Fraction(erratum.exact), erratum.matches) == (Fraction(77, 1000), False)
    assert all(line.matches != bool(line.erratum) for line in lines)


def test_pairs_count_the_cases_that_differ(run):
    (pair,) = libraries.pairs(run).values()
    wrong = [r for r in run.results if r.verdict == "wrong"]
    assert wrong and (pair.differing, pair.both_wrong) == (len(wrong), 0)
    assert libraries.Pair(compared=10_000, differing=1).share == "99.9%"


def test_silently_wrong_comes_before_raising_and_tracebacks_lose_their_folders(run):
    traceback = 'File "/home/u/env/site-packages/hmmlearn/base.py", line 1\nFile "C:\\Users\\u\\mine.py", line 2'
    wrong = run.findings[0].model_copy(update={"verdict": "wrong", "tiers": ["extreme"]})
    raising = wrong.model_copy(update={"verdict": "error", "cause": "other", "tiers": ["core"], "traceback": traceback})
    first, second = entries(portable(run.model_copy(update={"findings": [raising, wrong]})))
    assert (first.first, second.first.traceback) == (wrong, 'File "hmmlearn/base.py", line 1\nFile "mine.py", line 2')


def test_runs_side_by_side_keep_their_own_results(run):
    fixed = run.model_copy(deep=True)
    fixed.targets[1].version, fixed.fixtures[0].hash = "9.9", "changed"
    fixed.results = [r for r in fixed.results if not r.failed]
    both = merged(told_apart([run, fixed]))
    matrix, old = Matrix(both), f"hmmlearn-scaling {run.targets[1].version}"
    assert matrix.targets == ["hmmlearn-log (run 1)", old, "hmmlearn-log (run 2)", "hmmlearn-scaling 9.9"]
    assert [matrix.cell("log_likelihood", name).verdict for name in matrix.targets] == ["pass", "wrong", "pass", "pass"]
    assert len(both.fixtures) == len(run.fixtures) + 1
    assert run.targets[0].name == "hmmlearn-log"


def test_speed_is_measured_against_a_librarys_faster_mode(bench):
    speed = Speed(bench.benchmark, bench.targets)
    (lead,) = speed.leads
    assert re.findall(r"\d\.\d", lead) == ["4.0", "1.0", "2.0", "8.0"]
    assert [speed.time(name, "small")[:2] for name in ("ownimpl", "peer-b", "absent")] == [
        ("1 ms", ""),
        ("wrong answer", "off by 1"),
        ("not timed", ""),
    ]


def test_a_run_that_compared_nothing_claims_nothing(run, bench):
    results = [
        each.model_copy(update={"verdict": "unsupported", "digits": None, "known": False}) for each in run.results
    ]
    files = report_files([run.model_copy(update={"results": results, "findings": [], "plots": bench.plots})])
    for text in (files["report.html"], files["report.md"]):
        assert "Nothing was compared" in text
        assert "No fault" not in text


@pytest.mark.slow
def test_seventy_thousand_results_fit_in_three_megabytes(run):
    def copies(record, field):
        return [record.model_copy(update={field: f"{getattr(record, field)}-{n}"}) for n in range(count)]

    count = 70_000 // len(run.results) + 1
    results = [copy for each in run.results for copy in copies(each, "fixture")]
    for n, each in enumerate(results):
        each.expected, each.actual = -n / 7, -n / 7.0001
    large = run.model_copy(update={"results": results, "fixtures": [c for f in run.fixtures for c in copies(f, "id")]})
    page = report_files([large])["report.html"]
    data = json.loads(zlib.decompress(base64.b64decode(re.search(r'id="data">(.*?)</script>', page)[1])))
    assert sum(map(len, data["cases"])) == sum(each.verdict != "unsupported" for each in results) > 60_000
    assert len(page.encode()) < 3_000_000


def test_a_validation_gets_its_plots_from_the_report_command(run, tmp_path):
    validation = run.model_copy(update={"kind": "validate"})
    write_run(validation, tmp_path)
    assert "adds plots" in (tmp_path / "report.html").read_text("utf-8")
    assert not (tmp_path / "pictures").exists()
    write_report([validation.model_copy(update={"plots": PlotData()})], tmp_path)
    assert (tmp_path / "pictures" / "error-against-length.svg").exists()
