from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from flint import arb

from crosscheck.referee.balls import ONE, ZERO, Balls, Row
from crosscheck.referee.emissions.base import (
    IN_LOGITS,
    Counted,
    ExactEmission,
    Observation,
    one,
    searched,
    weighted_sum,
)
from crosscheck.referee.rules import Estimate, Rules, ratio
from crosscheck.spec.paths import under
from crosscheck.spec.tables import Floats


def _is_zero(x: arb | None) -> bool:
    """The compiled pass keeps the rows with a 0 apart, so there it is a ball too."""
    return isinstance(x, arb) and x.is_zero()


class ZeroInflated(ExactEmission):
    @property
    def base(self) -> ExactEmission:
        return self.children["base."]

    def passed_to(self, prefix: str, observation: Observation) -> Observation:
        """With the zeros missing."""
        return [None if d < self.features and _is_zero(x) else x for d, x in enumerate(observation)]

    @cached_property
    def chances_of_zero(self) -> Balls:
        """(K, D). A continuous base gives no zeros of its own."""
        extra, own = self.parameters["zero_probs"], np.full(self.parameters["zero_probs"].shape, ZERO)
        for d, support in enumerate(self.spec.supports):
            if support.is_whole:
                alone = [ZERO if e == d else None for e in range(self.features + self.spec.input_count)]
                own[:, d] = self.base.densities(alone)
        return extra + (1 - extra) * own

    def densities(self, observation: Observation) -> Row:
        row, extra = np.array(self.base.densities(self.passed_to("base.", observation))), self.parameters["zero_probs"]
        for d, x in enumerate(observation[: self.features]):
            if x is not None:
                row = row * (self.chances_of_zero[:, d] if _is_zero(x) else 1 - extra[:, d])
        return list(row)

    def midpoints(self, observation: Observation) -> list[Row | None]:
        columns = zip(observation, self.parameters["zero_probs"].T, self.base.midpoints(observation), strict=False)
        return [own and list(extra * ((1 + x.sgn()) / 2) + (1 - extra) * own) for x, extra, own in columns]

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        rows, old = [observation[: self.features] for observation in observations], self.parameters["zero_probs"]
        zeros = weighted_sum(rows, weights, lambda x: ONE if _is_zero(x) else ZERO)
        found, others = (
            {"zero_probs": ratio(zeros, weighted_sum(rows, weights, one), old)},
            [self.passed_to("base.", each) for each in observations],
        )
        counted = list(_counted(self.base, "base.", 0))
        skipped = frozenset(prefix + name for prefix, leaf, _ in counted for name in leaf.parameters)
        if not (of_base := replace(rules, frozen=rules.frozen | skipped).within("base.")).frozen.issuperset(
            self.base.parameters
        ):
            found |= under("base.", self.base.refit(others, weights, of_base))
        for prefix, leaf, columns in counted:
            held = replace(rules, frozen=rules.within(prefix).frozen | (rules.frozen & {"zero_probs"}))
            tables, ways = leaf.parameters | {"zero_probs": old[:, columns]}, {**leaf.ways, "zero_probs": IN_LOGITS}
            new = searched(tables, ways, partial(_in_floats, leaf), [row[columns] for row in rows], weights, held)
            found["zero_probs"].value[:, columns] = new.pop("zero_probs").value
            found |= under(prefix, new)
        return found


def _counted(emission: ExactEmission, prefix: str, first: int) -> Iterator[tuple[str, Counted, slice]]:
    """The families of counts within it, each with its path and its columns."""
    if isinstance(emission, Counted):
        yield prefix, emission, slice(first, first + emission.features)
    for (own, child), span in zip(emission.children.items(), emission.spec.columns, strict=True):
        yield from _counted(child, prefix + own, first + span.start)


def _in_floats(base: Counted, x: Floats, zero_probs: Floats, **tables: Floats) -> Floats:
    own = np.log1p(-zero_probs) + base.in_floats(x, **tables)
    return np.where(x == 0, np.logaddexp(np.log(zero_probs), own), own)
