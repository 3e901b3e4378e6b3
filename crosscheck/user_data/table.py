"""A table with named columns, and what the user asks to have read from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from crosscheck.errors import InputError
from crosscheck.spec.tables import GivenTable
from crosscheck.user_data.cells import Vocabulary, name_key
from crosscheck.user_data.limits import check_rows, check_work

SEQUENCE = "sequence"
TIME = "time"
TITLE_ROWS = 40


T = TypeVar("T", list[int], list[object], np.ndarray)


class Reading(NamedTuple):
    """Sequences, how they were read, and the place of each step in its table, if there was one."""

    sequences: Sequence[list[object] | np.ndarray]
    remarks: Sequence[str] = ()
    places: Sequence[Sequence[str] | np.ndarray] = ()
    columns: Sequence[str] = ()  # the features' names
    inputs: Sequence[GivenTable] | None = None
    is_reordered: bool = False


@dataclass(frozen=True)
class Request:
    source: str
    vocabulary: Vocabulary
    choices: Sequence[str] = ()  # from --columns: the features, and roles such as sequence=patient
    lengths: Sequence[int] | None = None
    inputs: Sequence[str] = ()  # from --inputs
    absent_inputs: int = 0  # how many the model reads, if none were given

    @property
    def width(self) -> int:
        """How many of a table's columns hold values."""
        return self.vocabulary.features + len(self.inputs)

    @property
    def named(self) -> list[str]:
        return [*self.columns, *self.inputs]

    @property
    def columns(self) -> list[str]:
        return [choice for choice in self.choices if not choice.startswith((f"{SEQUENCE}=", f"{TIME}="))]

    def role(self, role: str) -> list[str] | None:
        """The columns that were given this role: none after `sequence=` alone, and None if the user did not say."""
        names = [choice.removeprefix(f"{role}=") for choice in self.choices if choice.startswith(f"{role}=")]
        return list(filter(None, names)) if names else None

    def require_inputs(self) -> None:
        if self.absent_inputs:
            raise InputError(
                f"{self.source}: the model reads {self.absent_inputs} input(s) a step. Name their columns with "
                '--inputs, or give JSON with "inputs" beside "sequences". From Python, inputs= takes names or tables.'
            )

    def check_steps(self, steps: int) -> None:
        check_work(self.source, self.vocabulary.states, steps, self.width)

    def check_rows(self, rows: int) -> None:
        self.check_steps(rows)
        check_rows(self.source, rows, self.width)

    def cut(self, sequences: list[T]) -> list[T]:
        if self.lengths is None:
            return sequences
        whole, *others = sequences
        if others:
            raise InputError("lengths= cuts one long sequence, but the data is several sequences already.")
        lengths: list[int] = list(self.lengths)
        if sum(lengths) != len(whole) or any(length < 1 or length % 1 for length in lengths):
            raise InputError(f"lengths must be positive whole numbers that sum to the data's {len(whole)} steps.")
        return [whole[first:stop] for first, stop in pairwise([0, *accumulate(map(int, lengths))])]


@dataclass(frozen=True)
class Table:
    """Every cell is cleaned text, and every row as long as `names`."""

    source: str
    names: list[str]
    rows: list[list[str]]
    places: list[str]  # of each row, such as "line 7"
    row_labels: int = 0  # how many of the first columns are a frame's index or R's row names
    doubtful_mark: str = ","  # the decimal mark that, in such a file, could as well stand between thousands
    # Long data is not read cell by cell. Either `rows` are its first ones, and `numbers` holds them all;
    # or they are its distinct ones, and `order` gives each sequence as their indices.
    numbers: np.ndarray | None = None
    order: list[np.ndarray] | None = None

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def find(self, name: str) -> int:
        found = [index for index, own in enumerate(self.names) if own == name]
        found = found or [index for index, own in enumerate(self.names) if name_key(own) == name_key(name)]
        if not found:
            raise InputError(f"{self.source}: there is no column {name!r}, only {listed(self.names)}.")
        if len(found) > 1:
            raise InputError(f"{self.source}: {len(found)} columns are called {name!r}. Rename one.")
        return found[0]

    def fault(self, row: int, message: str) -> InputError:
        return InputError(f"{self.source}, {self.places[row]}: {message}")


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:12]) + (", ..." if len(names) > 12 else "")
