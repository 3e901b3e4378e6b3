"""Sequences with their repeats found, so that the referee works out each distinct thing once."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from crosscheck.spec.sequences import ObservedSequence, Step

Key = int | tuple[float | None, ...] | None


class Data:
    """Step t of sequence n is `steps[codes[n][t]]`, and `originals[n]` is the first sequence that equals it."""

    def __init__(self, sequences: Sequence[ObservedSequence]) -> None:
        self.sequences = sequences

    @cached_property
    def _coded(self) -> tuple[list[tuple[int, ...]], dict[Key, int]]:
        seen: dict[Key, int] = {}
        codes = [
            tuple(seen.setdefault(tuple(step) if isinstance(step, list) else step, len(seen)) for step in each.steps)
            for each in self.sequences
        ]
        return codes, seen

    @cached_property
    def codes(self) -> list[tuple[int, ...]]:
        return self._coded[0]

    @cached_property
    def steps(self) -> list[Step]:
        return [list(step) if isinstance(step, tuple) else step for step in self._coded[1]]

    @cached_property
    def originals(self) -> list[int]:
        def is_special(sequence: ObservedSequence) -> bool:
            return bool(sequence.known_states) or sequence.inputs is not None

        firsts: dict[Hashable, int] = {}
        return [firsts.setdefault(n if is_special(self.sequences[n]) else c, n) for n, c in enumerate(self.codes)]
