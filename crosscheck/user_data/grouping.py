"""Which rows of a table form one sequence."""

import re
import shlex
import unicodedata
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from crosscheck.errors import InputError
from crosscheck.spec.family import FLAGS
from crosscheck.user_data.cells import Vocabulary, as_number, name_key
from crosscheck.user_data.table import SEQUENCE, Request, Table

SEQUENCE_NAME = re.compile(r"seq(uence)?[\W_]?(id|name)")
ID_NAME = re.compile(
    r"(.*[\W_])?id|id[\W_].*|(seq|sequence|series|subject|subj|participant|patient|person|user|customer|animal"
    r"|individual|session|trial|run|episode|track|trajectory|recording|sentence|chrom|chromosome|ticker|group)"
    r"[\W_]?(id|no|nr|num|number|idx|index|name)?"
)
# These change or recur within one sequence, as dates do.
STEP_NAME = re.compile(
    r".*(word|token|symbol|state|regime|label|tag|class|phase|season|year|quarter|month|week|day|date|time|hour)"
    r"s?([\W_]?id)?"
)
DATE = re.compile(r"\d+[-/. ]\w+[-/. ]\d+")


class Groups(NamedTuple):
    columns: list[int]  # that tell sequences apart
    rows: list[list[int]]  # of each sequence


def group_rows(table: Table, request: Request) -> Groups:
    named = request.role(SEQUENCE)
    columns = [table.find(name) for name in (_sequence_names(table, request) if named is None else named)]
    groups: dict[tuple[str, ...], list[int]] = {}
    for row, cells in enumerate(table.rows):
        if not all(label := tuple(cells[index] for index in columns)):
            raise table.fault(row, f"the {SEQUENCE} cell is empty. Every row must say which sequence it belongs to.")
        groups.setdefault(label, []).append(row)
    _refuse_mistyped_labels(table, {" ".join(label): rows for label, rows in groups.items()})
    return Groups(columns, request.cut(list(groups.values())))


def _sequence_names(table: Table, request: Request) -> list[str]:
    if SEQUENCE in map(name_key, table.names):
        return [SEQUENCE]
    return [
        name
        for index, name in enumerate(table.names)
        if SEQUENCE_NAME.fullmatch(name_key(name))
        and name_key(name) not in map(name_key, request.named)
        and request.lengths is None
        and len(set(table.column(index))) < len(table.rows)  # or it only numbers the rows
    ][:1]


def _refuse_mistyped_labels(table: Table, groups: dict[str, list[int]]) -> None:
    """A slip in one row's label would split off a sequence of one step."""
    seen: dict[str, str] = {}
    for label in sorted(groups, key=lambda label: -len(groups[label])):
        alike = seen.setdefault(name_key(unicodedata.normalize("NFKC", label)).rstrip("."), label)
        if alike != label and len(groups[label]) == 1:
            raise table.fault(groups[label][0], f"is sequence {label!r:.60} the same as {alike!r:.60}? Rename one.")


def is_id(table: Table, index: int, vocabulary: Vocabulary) -> bool:
    """By its name, or because its labels each have one block of rows, or take turns."""
    name, cells = name_key(table.names[index]), table.column(index)
    if STEP_NAME.fullmatch(name) or DATE.match(cells[0]):
        return False
    if ID_NAME.fullmatch(name) or re.search("[a-z]I[Dd]$", table.names[index]):
        return True
    labels = set(cells)
    if not 1 < len(labels) <= len(cells) / 2 or "" in labels:
        return False
    in_blocks = len(_blocks(cells)) == len(labels)
    if not any(map(vocabulary.is_value, labels)):
        return in_blocks or cells[len(labels) :] == cells[: -len(labels)]
    numbers = set(map(as_number, labels))
    is_flag = vocabulary.family.support is FLAGS and numbers == {0, 1}
    return in_blocks and not is_flag and all(number is not None and number % 1 == 0 for number in numbers)


def refuse_unused_ids(table: Table, groups: Groups, unused: Sequence[int], request: Request) -> None:
    """Leaving out a column of subjects would join their sequences end to end."""
    if request.role(SEQUENCE) is not None or request.lengths is not None:
        return
    for index in unused:
        name, cells = table.names[index], table.column(index)
        if not is_id(table, index, request.vocabulary) or (groups.columns and not ID_NAME.fullmatch(name_key(name))):
            continue
        for labels in ([cells[row] for row in rows] for rows in groups.rows):
            # Beside a sequence column, only whole blocks count: a word's ID may repeat within its sentence.
            repeats = 2 * len(_blocks(labels)) <= len(labels) if groups.columns else len(set(labels)) < len(labels)
            if repeats and len(set(labels)) > 1:
                now = [f"{SEQUENCE}={table.names[each]}" for each in groups.columns]
                apart, together = ",".join([f"{SEQUENCE}={name}", *now]), ",".join(now or [f"{SEQUENCE}="])
                raise InputError(
                    f"{table.source}: column {name!r} looks as if it tells sequences apart.\n"
                    f"If it does, add --columns {shlex.quote(apart)}\nIf not, add --columns {shlex.quote(together)}"
                )


def _blocks(cells: Sequence[str]) -> list[str]:
    return [label for label, _ in groupby(cells)]
