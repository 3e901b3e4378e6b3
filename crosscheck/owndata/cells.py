"""What the text in a table's cell stands for."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from crosscheck.fixtures.schema import Json, shape_of

NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
# As R, numpy and spreadsheets write a gap. Under a model with labels, only an empty cell is one.
MISSING = ("", "na", "nan", "n/a", "#n/a")
TRUTH = {"true": 1, "false": 0}


def cleaned(text: str) -> str:
    """macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", text.strip())


def name_key(name: str) -> str:
    return " ".join(cleaned(name).casefold().split())


def as_number(cell: str) -> float | int | None:
    if not NUMBER.fullmatch(cell):
        return None
    number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    return int(number) if cell.isdigit() and number < 2**53 else number


class Vocabulary:
    """The values that a model can observe."""

    def __init__(self, model: Json) -> None:
        self.family: str = model["emission"]["family"]
        self.labels: Sequence[str] = model["emission"].get("symbols", ())
        self.features = shape_of(model, []).features
        self.states = len(model["start"])
        self._indices = {cleaned(label): index for index, label in enumerate(self.labels)}

    @cached_property
    def numbered(self) -> dict[float, int]:
        """The labels that are themselves numbers, such as the faces of a die."""
        numbers = {index: as_number(label) for label, index in self._indices.items()}
        return {number: index for index, number in numbers.items() if number is not None}

    @property
    def has_lookalikes(self) -> bool:
        return len(self._indices) < len(self.labels)

    def is_label(self, cell: str) -> bool:
        return cell in self._indices

    def is_value(self, cell: str) -> bool:
        """Whether a cell looks like data, as a column's name does not."""
        return bool(cell) and (self.is_label(cell) or cell.lower() in (*MISSING, *TRUTH) or as_number(cell) is not None)

    def read(self, cell: str) -> float | int | None:
        """A number, a symbol's index, or None for a gap. Raises ValueError with what the cell should have been."""
        if cell in self._indices:
            return self._indices[cell]
        if not cell or (not self.labels and cell.lower() in MISSING):
            return None
        number = TRUTH.get(cell.lower(), as_number(cell)) if self.family == "bernoulli" else as_number(cell)
        if self.numbered and number in self.numbered:
            return self.numbered[number]
        if number is not None and not self.numbered:
            return number
        if self.labels:
            shown = ", ".join(map(repr, self.labels[:8])) + ", ..." * (len(self.labels) > 8)
            raise ValueError(f"is not one of the model's symbols, {shown}")
        raise ValueError("is not a number" + ", and the model has no symbols" * (self.family == "categorical"))
