"""How often each pair of targets gives the same answer, right or wrong."""

import math
from collections import defaultdict
from dataclasses import dataclass

from crosscheck.runs.record import Run


@dataclass
class Pair:
    compared: int = 0
    differing: int = 0
    both_wrong: int = 0  # and the same

    @property
    def share(self) -> str:
        """Rounded down, so that only full agreement reads as 100%."""
        return f"{math.floor(1000 * (self.compared - self.differing) / self.compared) / 10:g}%"


def pairs(run: Run) -> dict[tuple[str, str], Pair]:
    wrong = defaultdict(set)
    for result in run.results:
        if result.symptom == "value":
            wrong[result.target, result.check].add(result.fixture)
    found: dict[tuple[str, str], Pair] = {}
    for each in (each for each in run.agreement if each.compared):
        (one, other), pair = each.targets, found.setdefault(each.targets, Pair())
        pair.compared += each.compared
        pair.differing += len(each.differing)
        pair.both_wrong += len((wrong[one, each.check] & wrong[other, each.check]) - set(each.differing))
    return found
