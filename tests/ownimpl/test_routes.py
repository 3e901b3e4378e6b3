"""The suite's fixtures are small, so most would take one route through the kernels. Here each route gets them all."""

from dataclasses import replace

import pytest

from crosscheck.targets.registry import one_target
from crosscheck.workflows.run import Suite
from tests.side_by_side import Comparison, in_one_process

pytestmark = [pytest.mark.slow, in_one_process]

CHECKS = ["log_likelihood", "viterbi", "posteriors", "expected_transitions", "em_step", "fit", "sequence_weights"]
ROUTES = {
    "in-pieces": "plan.FIRST_MARGIN, plan.SMALL_WORK, plan.THREADED_WORK, plan.SPAN_WORK = 2, 0, 0, 0\n"
    "plan.Plan._suits, lockstep.BLOCK_CELLS = lambda *_: True, 1",
    "by-row": "plan.SMALL_WORK = plan.MOST_STATES = 0",
}


@pytest.fixture(scope="module")
def routed(tmp_path_factory):
    shipped, targets = one_target("ownimpl"), []
    for name, settings in ROUTES.items():
        adapter = tmp_path_factory.mktemp(name) / "adapter.py"
        adapter.write_text(f"{shipped.adapter.read_text()}\nfrom ownimpl.fast import lockstep, plan\n{settings}\n")
        targets.append(replace(shipped, name=f"ownimpl-{name}", adapter=adapter))
    return Comparison(targets, Suite.select(checks=CHECKS, full=True))


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("route", ROUTES)
def test_every_fixture_matches_the_referee(routed, route, check):
    results = routed.of(f"ownimpl-{route}", check)
    assert {result.fixture: result.message for result in results if result.verdict != "pass"} == {}
