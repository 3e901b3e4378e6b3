"""Each fault has a short script in its library's own API and language, which shows it with nothing of ours."""

import re
import subprocess

import pytest

from crosscheck.diagnosis.known import reproduction_of, shipped_known
from crosscheck.targets.environments.own import in_its_environment
from crosscheck.targets.kits import KITS
from crosscheck.targets.registry import SHIPPED

MOST_LINES = 25
FAULTS = [finding for finding in shipped_known() if finding.kind == "fault"]
each_fault = pytest.mark.parametrize("finding", FAULTS, ids=lambda finding: f"{finding.library}:{finding.cause}")


@each_fault
def test_it_is_short_and_has_nothing_of_ours(finding):
    text = reproduction_of(finding.library, finding.cause).read_text()
    assert len(text.splitlines()) <= MOST_LINES and not re.search("crosscheck|ownimpl", text)


@pytest.mark.scoreboard
@each_fault
def test_it_shows_the_fault_in_the_librarys_environment(finding, tmp_path):
    script = reproduction_of(finding.library, finding.cause)
    target = in_its_environment(next(target for target in SHIPPED if target.library == finding.library))
    launcher = KITS[script.suffix.lower()].launcher if script.suffix != ".py" else [target.interpreter]
    command = [*target.wrapper, *launcher, script]
    done = subprocess.run(command, cwd=tmp_path, env=target.environment(), capture_output=True, text=True, timeout=900)
    assert re.search(r"^got .+\nright .+", done.stdout, re.MULTILINE | re.DOTALL), done.stdout + done.stderr
    assert done.returncode == 1
