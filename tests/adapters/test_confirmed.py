"""A finding is confirmed when its failures go once its cause is repaired in a scratch copy of the library."""

import re
from collections import Counter
from importlib import import_module, metadata
from pathlib import Path

import numpy as np
import pytest

from crosscheck.diagnosis.known import shipped_known
from crosscheck.spec.fixture import TIERS
from crosscheck.targets.registry import select_targets
from tests.adapters.relist import CASES, mended
from tests.adapters.repairs.scratch import repaired, repairs_of

# A repair is applied in this process, so it is kept only for the libraries that are installed here.
INSTALLED = {target.library for target in select_targets(["all"])}
CONFIRMED = [finding for finding in shipped_known() if finding.confirmed and finding.library in INSTALLED]


def test_every_confirmed_finding_has_a_repair():
    assert [finding.cause for finding in CONFIRMED if finding.cause not in repairs_of(finding.library)] == []


def test_every_listed_case_has_its_fixture_and_its_flaws():
    cases = [case for finding in shipped_known() for case in finding.cases]
    assert [(case.check, case.fixture) for case in cases if not (case.fixture in CASES and case.flaws)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "finding", [each for each in CONFIRMED if each.cases], ids=lambda finding: f"{finding.library}:{finding.cause}"
)
def test_the_repair_mends_the_smallest_cases(finding):
    if not finding.holds_for(metadata.version(finding.library)):
        pytest.skip("another release is installed")
    (target,) = select_targets([finding.cases[0].targets[0]])
    cases = finding.cases_of(target.name)
    by_size = sorted(cases, key=lambda key: (len(cases[key].also), CASES[key[1]].fixture.shape.steps))
    others = cases[by_size[0]].also
    smallest = [key for key in by_size if cases[key].also == others][:3]
    assert mended(target, others, smallest) == []
    assert mended(target, [finding.cause, *others], smallest) == smallest


def test_the_repair_mends_the_squares_of_integer_data():
    """No fixture has a dtype, so this finding lists no case."""
    data = np.array([[58], [60], [62], [60]], dtype=np.uint8)
    variances = []
    for causes in ([], ["squares-overflow"]):
        with repaired(*select_targets(["hmmlearn-log"]), causes):
            fitted = import_module("hmmlearn.hmm").GaussianHMM(1, covars_prior=0, n_iter=1).fit(data)
            variances.append(fitted.covars_.item())
    assert variances[0] < 0 and variances[1] == pytest.approx(2)


@pytest.mark.parametrize("library", ["hmmlearn", "pomegranate", "dynamax", "statsmodels"])
def test_the_docs_give_each_finding_and_the_true_counts(library):
    def tier(finding):
        return min((CASES[case.fixture].fixture.tier for case in finding.cases), key=TIERS.index)

    page = (Path(__file__).parents[2] / "docs/libraries.md").read_text()
    own = [finding for finding in shipped_known() if finding.library == library and finding.cases]
    section = page.partition(f"\n## {library}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\S+)` \| (fault|deliberate|policy) \| (\w+) \| (.*) \|$", section, re.MULTILINE)
    assert sorted(rows) == sorted((finding.cause, finding.kind, tier(finding), finding.title) for finding in own)
    faults, kinds = [finding for finding in own if finding.kind == "fault"], Counter(finding.kind for finding in own)
    counts = len(faults), [*map(tier, faults)].count("core"), kinds["deliberate"], kinds["policy"]
    assert re.search(rf"^\| {library} \S+ \| {' . '.join(map(str, counts))} \|$", page, re.MULTILINE)
    assert all(finding.confirmed for finding in faults)
