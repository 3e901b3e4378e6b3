"""Each library with an environment of its own builds it, and shows just what its known findings list."""

import re
from pathlib import Path

import pytest

from crosscheck.targets.registry import SHIPPED
from crosscheck.workflows.run import Suite, run_suite

APART = [target for target in SHIPPED if target.has_own_environment and not target.is_earlier_api]
LIBRARIES = sorted({target.library for target in APART})


def test_the_scoreboard_has_every_library():
    listed = re.search("^LIBRARIES := (.*)", (Path(__file__).parents[2] / "Makefile").read_text(), re.MULTILINE)
    assert sorted(listed[1].split()) == LIBRARIES


@pytest.mark.scoreboard
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_failure_is_known_and_every_known_one_shows(library):
    run = run_suite([target for target in APART if target.library == library], Suite.select())
    assert (run.exit_status, run.stale) == (0, [])
    assert all(finding.cause for finding in run.findings)
