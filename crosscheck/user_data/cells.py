"""What the text in a table's cell stands for."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from crosscheck.spec.emission import Emission
from crosscheck.spec.family import FLAGS

NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
# As R, numpy and spreadsheets write a gap. Under a model with labels, only an empty cell is one.
MISSING = ("", "na", "nan", "n/a", "#n/a")
TRUTH = {"true": 1, "false": 0}
SPOILT_NUMBER = re.compile(
    r"[\W\d]+|\W*\d+([.,]\d+ ?| )\w{1,3}|\w+\W+\d+[.,]\d+"  # 12%, 3 kg, about 1.5
    r"|#.*[!?]|\W*(inf|infinity|nan?|null|none|missing)\W*",
    re.IGNORECASE,
)


def cleaned(text: str) -> str:
    """macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", text.strip())


def cell_text(value: object) -> str:
    """A float's text holds all of its digits, so cells of any origin can be read in one way."""
    return "" if value is None else cleaned(str(value))


def name_key(name: str) -> str:
    return " ".join(cleaned(name).casefold().split()).lstrip("# ")


def as_number(cell: str) -> float | int | None:
    if not NUMBER.fullmatch(cell):
        return None
    number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    return int(number) if cell.isdigit() and number < 2**53 else number


def are_row_labels(cells: Sequence[str]) -> bool:
    """Row numbers, dates or names: all different, and no fractions."""
    return len(set(cells)) == len(cells) and not any(
        as_number(cell) is not None and re.search("[.,]", cell) for cell in cells
    )


class Vocabulary:
    """The values that a model can observe. `column` gives those of one feature, which is what reads a cell."""

    def __init__(self, emission: Emission, states: int = 1) -> None:
        self._leaves, self._parts = emission.leaves, dict[int, Vocabulary]()
        self.family, self.states, self.features = emission.family, states, emission.features
        self.symbols = emission.width if self.family.is_categorical else 0
        self.labels = [label for node in emission.nodes.values() for label in node.symbols]
        self._indices = {cleaned(label): index for index, label in enumerate(self.labels)}

    def column(self, feature: int) -> "Vocabulary":
        if not self.family.holds:
            return self
        leaf = self._leaves[min(feature, self.features - 1)]
        if id(leaf) not in self._parts:
            self._parts[id(leaf)] = Vocabulary(leaf)
        return self._parts[id(leaf)]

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

    def resembles_value(self, cell: str) -> bool:
        """Whether a cell that is no value could be a slip for one."""
        if len(cell) == 1 and self._is_alphabet:
            return True
        near = difflib.get_close_matches(
            name_key(unicodedata.normalize("NFKC", cell)), map(name_key, self.labels), 1, 0.75
        )
        return bool(near or SPOILT_NUMBER.fullmatch(cell[:100]))

    def split(self, text: str) -> Sequence[str]:
        """The values in a text such as `ACGT`, `walk shop` or `0, 2, 1`."""
        if self._is_alphabet and set(text) <= set(self.labels):
            return text
        # Among numbers with spaces or semicolons between them, the comma of 1,5 is a decimal mark.
        has_decimal_commas = not self.symbols and re.search(r"[\s;]", text)
        words = re.split(r",?[\s;]+" if has_decimal_commas else r"\s*[,;]\s*|\s+", text.strip(" ,;"))
        return words[0] if self._is_alphabet and len(words) == 1 else words

    def spells(self, text: str) -> bool:
        """Whether a text is a run of single values, judging by its start."""
        values = self.split(text[:1000])[:8]
        is_whole = self.is_label(text) or (as_number(text) is not None and not text.isdigit())
        return self.features == 1 and not is_whole and len(values) > 1 and all(map(self.is_value, values))

    @cached_property
    def _is_alphabet(self) -> bool:
        return all(len(label) == 1 for label in self.labels) if self.labels else 0 < self.symbols <= 10

    def read(self, cell: str) -> float | int | None:
        """A number, a symbol's index, or None for a gap. Raises ValueError with what the cell should have been."""
        if cell in self._indices:
            return self._indices[cell]
        if not cell or (not self.labels and cell.lower() in MISSING):
            return None
        number = TRUTH.get(cell.lower(), as_number(cell)) if self.family.support is FLAGS else as_number(cell)
        if self.numbered and number in self.numbered:
            return self.numbered[number]
        if number is not None and not self.numbered:
            return number
        if self.labels and self.spells(cell):
            raise ValueError(
                "is several symbols. Give one in each row, or put a line such as >name above each sequence"
            )
        if self.labels:
            shown = ", ".join(map(repr, self.labels[:8])) + (", ..." if self.labels[8:] else "")
            raise ValueError(f"is not one of the model's symbols, {shown}")
        if as_number(re.sub(r"[.,'\s](?=[0-9]{3}\b)", "", cell)) is not None:
            raise ValueError("is not a number, as it has thousands separators. Save the file without them")
        raise ValueError("is not a number, and the model has no symbols" if self.symbols else "is not a number")
