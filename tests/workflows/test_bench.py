from dataclasses import replace

import numpy as np
import pytest

from crosscheck.report.run.speed import Speed
from crosscheck.spec.operations import Operation
from crosscheck.workflows.bench.machine import Machine
from crosscheck.workflows.bench.timing import run_benchmark
from crosscheck.workflows.bench.workloads import usual_data_sets
from tests.diagnosis.planted import SHIFTED, source_of

pytestmark = pytest.mark.slow

A_STEP_SHORT = """
import ownimpl

FAMILIES = ["categorical", "gaussian"]

def log_likelihood(model, sequence):
    return ownimpl.HMM.from_dict(model.to_dict()).log_likelihood(sequence)

def viterbi(model, sequence):
    return ownimpl.HMM.from_dict(model.to_dict()).viterbi(sequence).path

def fit(model, sequences, steps):
    return ownimpl.HMM.from_dict(model.to_dict()).fit(sequences, min(steps, MOST), None).model
"""


def test_a_whole_fit_is_judged_and_timed_in_a_new_process_too(tmp_path):
    for name, most in {"whole": 30, "short": 3}.items():
        (tmp_path / f"{name}.py").write_text(f"{A_STEP_SHORT}\nMOST = {most}")
    names = [str(tmp_path / "whole.py"), str(tmp_path / "short.py"), "ownimpl", "hmmlearn-scaling"]
    run = run_benchmark(names, ["fit-gaussian-2x1x300", "first-fit"], rounds=1)
    assert {t.target for t in run.benchmark.timings if t.note.startswith("wrong")} == {"short"}
    assert sum(t.seconds is not None for t in run.benchmark.timings) == 6
    leads = Speed(run.benchmark, run.targets).leads
    assert {lead.partition(",")[0] for lead in leads} == {"On whole fits", "On a new process's first fit"}


def test_the_limit_is_the_longer_of_the_arithmetic_and_the_memory_traffic():
    data = next(data for data in usual_data_sets() if data.name == "tiny")
    machine = Machine("a processor", 1, arithmetic=1.0, bandwidth=1e9)
    assert machine.limit(data, Operation.POSTERIORS) == 40 * (2 * 3 * 3 + 3)
    assert machine._replace(arithmetic=1e9, bandwidth=1.0).limit(data, Operation.POSTERIORS) == 40 * 8 * (1 + 3)
    assert machine.limit(replace(data, lengths=[40, 40]), Operation.LOG_LIKELIHOOD) == 80 * (3 * 3 + 3)


def test_a_users_adapter_is_timed_and_a_wrong_answer_earns_no_time(tmp_path):
    (tmp_path / "mine.py").write_text(source_of("log_space", SHIFTED))
    run = run_benchmark([str(tmp_path / "mine.py"), "ownimpl", "hmmlearn-scaling"], ["tiny"], rounds=2)
    timings = {(timing.target, timing.workload): timing for timing in run.benchmark.timings}
    wrong = timings.pop(("mine", "tiny:viterbi"))
    assert wrong.seconds is None and wrong.note.startswith("wrong")
    assert len(timings) == 11
    assert all(
        t.rounds == 2 and 0 < t.fastest <= t.seconds <= t.slowest and np.isfinite(t.first_call)
        for t in timings.values()
    )
