from collections import Counter

import pytest

from crosscheck.fixtures.generators.variants import VARIANTS
from crosscheck.targets.target import adapter_target
from crosscheck.workflows.run import run_validation
from tests.mutation.campaign import fate, first_failure, share_caught, suite, summary
from tests.mutation.mutants import FIRST, SEED, group_of, mutants
from tests.mutation.probes import OPERATIONS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def test_the_mutants_cover_every_variant_operation_and_kind_of_fault():
    planted = mutants(SEED)
    assert {mutant.variant for mutant in planted} >= set(FIRST)
    groups = Counter(group_of(mutant.variant) for mutant in planted)
    assert set(groups) == set(map(group_of, VARIANTS)) and min(groups.values()) >= 8
    assert {mutant.operation for mutant in planted} == set(OPERATIONS)
    kinds = Counter(mutant.fault.kind for mutant in planted)
    assert min(kinds[kind] for kind in ("floor", "epsilon", "clip", "cut", "dtype")) >= 50


@pytest.mark.slow
def test_the_suite_catches_98_percent_of_the_mutants_that_change_an_answer():
    fates = {mutant: fate(mutant) for mutant in mutants(SEED)}
    assert sum(found != "no change" for found in fates.values()) >= 300
    assert share_caught(fates.values()) >= 0.98, summary(fates)


@pytest.mark.slow
def test_the_shortcut_agrees_with_a_whole_validation():
    sample = mutants(SEED)[::50]
    adapters = [sample[0].original(), *(mutant.adapter() for mutant in sample)]
    statuses = [run_validation(adapter_target(adapter), suite()).exit_status for adapter in adapters]
    assert statuses == [1 if first_failure(adapter) else 0 for adapter in adapters]
    assert set(statuses) == {0, 1}
