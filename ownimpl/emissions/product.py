"""Columns of different kinds, independent given the state."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import ClassVar, Self

import numpy as np

from ownimpl.arrays import Bools, Decimals, Fields, Floats, Ints, Logs, Setting, Statistics, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import precision
from ownimpl.core.parameters import Parameter, under
from ownimpl.core.priors import Rules
from ownimpl.emissions.base import Context, Family, Tails
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.registry import Description, blank_emission, emission_from_dict, settings_of


class Product(Family):
    """`parts` are emissions that take the columns in order. A categorical one takes one column."""

    family = "product"
    parameters: ClassVar = {}
    settings = ("parts",)

    def __init__(self, parts: Iterable[Family]) -> None:
        self.parts = tuple(parts) if validation.is_ordered(parts) else ()
        if not self.parts or not all(isinstance(part, Family) for part in self.parts):
            raise ValueError(f"emission.parts is {parts!r:.60}, but must be a list of built-in emissions.")
        for index, part in enumerate(self.parts):
            if part.size != self.parts[0].size:
                raise ValueError(
                    f"emission.parts[{index}] has {part.size} states, but the first has {self.parts[0].size}."
                )
        if len(counts := sorted({part.input_count for part in self.parts} - {0})) > 1:
            raise ValueError(
                f"one part reads {counts[0]} input(s) and another {counts[1]}, but all read the same ones."
            )
        self.input_count, self.lags = max(counts, default=0), max(part.lags for part in self.parts)
        self.options = tuple(option for part in self.parts for option in part.options)
        self.has_outliers = any(part.has_outliers for part in self.parts)
        self.has_independent_features = all(part.has_independent_features for part in self.parts)
        self.columns = _spans(part.width for part in self.parts)
        self._encoded = _spans(part.encoded_width for part in self.parts)

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        if not isinstance(fields["parts"], list | tuple):
            raise ValueError(f"emission.parts is {fields['parts']!r:.60}, but must be a list of emissions.")
        parts = []
        for index, part in enumerate(fields["parts"]):
            try:
                parts.append(emission_from_dict(part))
            except ValueError as error:
                raise ValueError(str(error).replace("emission", f"emission.parts[{index}]", 1)) from None
        return cls(parts)

    @classmethod
    def blank(cls, size: int, batch: Batch, parts: Sequence[Description] = (), **settings: Setting) -> Self:
        """Each part takes one column, unless its description has `features`."""
        described = [settings_of(part) for part in parts] if validation.is_ordered(parts) else []
        widths = [validation.whole_number("features", part.pop("features", 1), 1) for part in described]
        if sum(widths) != batch.width:
            raise ValueError(
                f"parts cover {sum(widths)} column(s), but the data have {batch.width}. "
                'Name a family for each, as in parts=["gamma", "von_mises"].'
            )
        pairs = zip(described, _spans(widths), strict=True)
        return cls(
            [blank_emission(part, size, batch.columns(span.start, span.stop)) for part, span in pairs], **settings
        )

    @property
    def width(self) -> int:
        return int(self.columns[-1].stop)

    @property
    def encoded_width(self) -> int:
        return int(self._encoded[-1].stop)

    @property
    def positions(self) -> Ints:
        return np.concatenate(
            [part.positions + span.start for part, span in zip(self.parts, self._encoded, strict=True)]
        )

    @property
    def discrete_features(self) -> Bools:
        return np.concatenate([part.discrete_features for part in self.parts])

    @property
    def children(self) -> dict[str, Family]:
        return {f"parts.{index}": part for index, part in enumerate(self.parts)}

    def holding(self, children: dict[str, Family]) -> Mapping[str, object]:
        return {"parts": list(children.values())}

    def encode(self, batch: Batch) -> Values:
        batch.require_width(self.width)
        pairs = zip(self.parts, self.columns, strict=True)
        encoded = [part.encode(batch.columns(span.start, span.stop)) for part, span in pairs]
        return np.column_stack(encoded).astype(np.float64, copy=False)

    def _split(self, values: Values) -> Iterator[tuple[Family, Values]]:
        for part, span in zip(self.parts, self._encoded, strict=True):
            yield part, part.own_copy(values[:, span.start] if part.alphabet else values[:, span])

    def _rules(self, rules: Rules) -> list[Rules]:
        return [rules.within(path, span) for path, span in zip(self.children, self.columns, strict=True)]

    def observed(self, values: Values) -> Bools:
        return np.asarray(np.any([part.observed(own) for part, own in self._split(values)], axis=0))

    def densities(self, values: Values, size: int) -> Densities:
        with np.errstate(over="ignore"):
            return Densities(np.sum([part.table(own) for part, own in self._split(values)], axis=0))

    def exact_densities(self, values: Floats) -> Decimals:
        with precision():
            return np.asarray(np.sum([part.exact_table(own) for part, own in self._split(values)], axis=0))

    def tails(self, values: Values) -> Tails:
        """Symbols have no order, so their column is NaN."""
        unordered = np.full((3, len(values), self.size, 1), np.nan)
        each = [unordered if part.alphabet else np.array(part.tails(own)) for part, own in self._split(values)]
        return Tails(*np.concatenate(each, axis=3))

    def blurs(self, values: Values) -> Floats:
        return np.concatenate([part.blurs(own) for part, own in self._split(values)])

    def points(self, values: Values) -> Floats:
        return np.hstack([part.points(own) for part, own in self._split(values)])

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return np.column_stack([part.sample(states, rng) for part in self.parts])

    def sample_in(self, context: Context, states: Ints, rng: np.random.Generator) -> Values:
        contexts = (context._replace(given=context.given[:, span]) for span in self.columns)
        return np.column_stack(
            [part.sample_in(own, states, rng) for part, own in zip(self.parts, contexts, strict=True)]
        )

    def guess(self, values: Values, weights: Floats, rules: Rules, rng: np.random.Generator) -> Self:
        pairs = zip(self._split(values), self._rules(rules), strict=True)
        return type(self)(part.guess(own, weights, its_rules, rng) for (part, own), its_rules in pairs)

    def statistics(self, values: Values, weights: Floats) -> list[Statistics]:
        return [part.statistics(own, weights) for part, own in self._split(values)]

    def merge(self, first: list[Statistics], second: list[Statistics]) -> list[Statistics]:
        return [part.merge(*pair) for part, *pair in zip(self.parts, first, second, strict=True)]

    def maximise(self, statistics: list[Statistics], rules: Rules) -> Self:
        parts = []
        for index, (part, own, its_rules) in enumerate(zip(self.parts, statistics, self._rules(rules), strict=True)):
            try:
                parts.append(part if part.is_frozen(its_rules) else part.maximise(own, its_rules))
            except ValueError as error:
                error.args = (f"part {index} ({part.family}): {error}",)
                raise
        return type(self)(parts)

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        pairs, found = list(self._split(values)), dict[str, Floats]()
        is_exact = log_slopes.dtype == object
        tables = [part.exact_table(own) if is_exact else part.table(own) for part, own in pairs]
        for index, (path, (part, own)) in enumerate(zip(self.children, pairs, strict=True)):
            with precision():
                with_others = sum(tables[:index] + tables[index + 1 :], log_slopes)
            found |= under(path, part.gradient(own, weights, with_others))
        return found

    def coordinates(self, values: Values) -> dict[str, Parameter]:
        found: dict[str, Parameter] = {}
        for path, (part, own) in zip(self.children, self._split(values), strict=True):
            found |= under(path, part.coordinates(own))
        return found


def _spans(widths: Iterable[int]) -> list[slice]:
    return [slice(*bounds) for bounds in pairwise(accumulate(widths, initial=0))]
