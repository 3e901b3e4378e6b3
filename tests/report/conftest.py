import json

import pytest

from crosscheck.execution.reading import read_run
from crosscheck.execution.record import FORMAT, Benchmark, Run, TargetRecord, Timing, Workload
from crosscheck.report.run.folder import write_report, write_run
from crosscheck.targets.registry import select_targets
from crosscheck.workflows.own_data import own_fixture, own_suite
from crosscheck.workflows.run import Suite, run_suite
from tests.report.samples import ADAPTER, CHECKS, FIXTURES, ODD, ODD_NAME, renamed


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A small real run, in which one of the two targets has faults."""
    out = tmp_path_factory.mktemp("run")
    write_run(run_suite(select_targets(["hmmlearn"], own_data=True), Suite.select(CHECKS, FIXTURES)), out)
    return out


@pytest.fixture(scope="session")
def run(folder):
    return read_run(folder)


@pytest.fixture(scope="session")
def ours():
    return run_suite(select_targets(["ownimpl"]), Suite.select(CHECKS, FIXTURES))


@pytest.fixture(scope="session")
def board(run, ours, tmp_path_factory):
    """A scoreboard from separate runs, with enough targets for the dense matrix."""
    out = tmp_path_factory.mktemp("board")
    write_report([ours, run, *(renamed(run, f"copy{number}") for number in range(4))], out)
    return out


@pytest.fixture(scope="session")
def odd_folder(tmp_path_factory):
    """A run in which every name, label and message that a user can write is markup of some kind."""
    home = tmp_path_factory.mktemp("odd")
    (home / f"{ODD_NAME}.py").write_text(ADAPTER, encoding="utf-8")
    (home / f"{ODD_NAME}.json").write_text(json.dumps({ODD: [ODD, "b", ODD]}))
    emission = {"family": "categorical", "probs": [[0.2, 0.8], [0.7, 0.3]], "symbols": [ODD, "b"]}
    model = {
        "states": [ODD, "$\\frac{$"],
        "start": [0.6, 0.4],
        "transition": [[0.7, 0.3], [0.4, 0.6]],
        "emission": emission,
    }
    suite = own_suite(own_fixture(model, home / f"{ODD_NAME}.json"), origins=[home / f"{ODD_NAME}.json"])
    write_run(run_suite(select_targets([str(home / f"{ODD_NAME}.py")]), suite), home / "out")
    return home / "out"


@pytest.fixture(scope="session")
def bench():
    """Timings chosen so that ownimpl is 2 and 8 times as fast as the faster of two rivals."""
    sizes = {"family": "categorical", "states": 4, "sequences": 1, "steps": 10, "in_grid": True}
    seconds = {"ownimpl": (0.001, 0.5), "peer-a": (0.002, 9.0), "peer-b": (None, 4.0)}
    timings = [
        Timing(target=target, workload=workload, seconds=time, note="" if time else "wrong: off by 1")
        for target, times in seconds.items()
        for workload, time in zip(("small", "large"), times, strict=True)
    ]
    workloads = [Workload(id=name, name=name, operation="viterbi", **sizes) for name in ("small", "large")]
    return Run(
        format=FORMAT,
        kind="bench",
        targets=[TargetRecord(name=name, library=name.partition("-")[0], version="1.0") for name in seconds],
        benchmark=Benchmark(processor="a processor", cores=2, workloads=workloads, timings=timings),
        findings=[],
        results=[],
    )
