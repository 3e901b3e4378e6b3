"""The user's model, with a word on the two usual slips: rounded probabilities, and a table the wrong way round."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crosscheck.errors import InputError
from crosscheck.files.reading import as_text
from crosscheck.spec.families import FAMILIES
from crosscheck.spec.model import Model
from crosscheck.spec.tables import GIVEN, Constraint, Floats, Json
from crosscheck.user_data.broken import why_broken
from crosscheck.user_data.formats import PICKLES, is_file, kind_of, read_bytes, read_json_text
from crosscheck.user_data.objects import read_object, read_saved

# A sum this close to 1 is put down to probabilities that were rounded when they were typed.
ROUNDING = 0.02
MOVES = ("transition", "matrices")


class Distributions(NamedTuple):
    """A table whose rows should each sum to 1, with `end` where there is one."""

    owner: Json
    name: str
    table: Floats
    states: int
    end: Floats | None = None

    @property
    def sums(self) -> Floats:
        return self.table.sum(axis=-1) + (0 if self.end is None else self.end)


def is_object(given: object) -> bool:
    return not (isinstance(given, str | Mapping) or is_file(given))


def read_model(given: object, normalize: bool = False, data_type: str = "") -> Model:
    """`given` is a JSON file, its content, or a library's own model."""
    is_text = isinstance(given, str) and given.lstrip().startswith("{")
    in_file = not is_text and (isinstance(given, str) or is_file(given))
    fields = _read_file(Path(str(given))) if in_file else read_json_text(str(given), "model") if is_text else given
    try:
        fields = read_object(given) if is_object(given) else _copied(read_saved(fields))
        for rows in () if is_object(given) else _distributions(fields):
            _refuse_if_transposed(rows)
            (_rescale if normalize else _refuse_if_rounded)(rows)
        return Model.checked(fields)
    except (TypeError, ValueError) as error:
        cause = why_broken(Model(fields), data_type) if isinstance(fields, dict) else ""
        message = f"{cause}\n{error}" if cause and "transposed" not in str(error) else str(error)
        raise InputError(f"{given}: {message}" if in_file else message) from None


def _copied(fields: object) -> object:
    """Deep enough that replacing a table leaves the user's own model alone."""
    if not isinstance(fields, Mapping):
        return fields
    is_parts = isinstance(fields.get("parts"), list | tuple)
    return {name: [*map(_copied, v)] if name == "parts" and is_parts else _copied(v) for name, v in fields.items()}


def _read_file(path: Path) -> object:
    if kind_of(path) in PICKLES:
        raise InputError(
            f"{path}: crosscheck never unpickles a file, as that can run any code. "
            "Load it yourself and call crosscheck.compare(model, data), or save the model as JSON."
        )
    content = read_json_text(as_text(read_bytes(path), path), str(path))
    return content["model"] if isinstance(content, dict) and {"model", "sequences"} <= set(content) else content


def _distributions(model: object) -> Iterator[Distributions]:
    """Only tables that are otherwise in order: `Model.checked` names every other fault."""
    if not (isinstance(model, dict) and "start" in model):
        return
    holders = [(model, "start", 1), (model, "transition", 2), (model.get("transition"), "matrices", 3)]
    for owner, name, axes in [*holders, *_emission_tables(model.get("emission"))]:
        if not isinstance(owner, dict):
            continue
        table = _probabilities(owner.get(name), axes)
        has_end = name in MOVES and model.get("end") is not None
        end = _probabilities(model["end"], 1) if has_end else None
        if table is not None and not (has_end and (end is None or len(end) != table.shape[-2])):
            yield Distributions(owner, name, table, np.size(model["start"]), end)


def _emission_tables(emission: object) -> Iterator[tuple[Json, str, int]]:
    if isinstance(emission, dict) and (family := FAMILIES.get(str(emission.get("family")))):
        own = (each for each in family.parameters if each.constraint is Constraint.DISTRIBUTION)
        yield from ((emission, each.name, len(each.axes)) for each in own)
        for part in parts if isinstance(parts := emission.get("parts"), list) else ():
            yield from _emission_tables(part)


def _probabilities(value: object, axes: int) -> Floats | None:
    try:
        table = np.array(value)
    except ValueError:
        return None
    usable = table.dtype.kind in "iuf" and table.ndim == axes and table.size and np.isfinite(table).all()
    return table.astype(float) if usable and (table >= 0).all() else None


def _refuse_if_transposed(rows: Distributions) -> None:
    if rows.table.ndim < 2 or rows.table.shape[-1] != rows.states:
        return
    by_row, by_column = (abs(each.sums - 1).max() for each in (rows, _transposed(rows)))
    if by_column <= ROUNDING and by_row > max(2 * by_column, GIVEN.row_sum):
        layout = 'Rows are "from", columns are "to".' if rows.name in MOVES else "Each state has one row."
        raise ValueError(f"{_worst_sum(rows)}\nThe columns do sum to 1: is the matrix transposed? {layout}")


def _transposed(rows: Distributions) -> Distributions:
    return rows._replace(
        table=rows.table.swapaxes(-1, -2), end=rows.end if len(set(rows.table.shape[-2:])) == 1 else None
    )


def _refuse_if_rounded(rows: Distributions) -> None:
    if GIVEN.row_sum < abs(rows.sums - 1).max() <= ROUNDING:
        raise ValueError(
            f"{_worst_sum(rows)}\nIf the probabilities were rounded, --normalize divides each row by its sum "
            "(from Python, normalize=True)."
        )


def _rescale(rows: Distributions) -> None:
    if not (rows.sums > 0).all():
        return
    if (abs(rows.sums - 1) > _rounding(rows)).any():
        raise ValueError(f"{_worst_sum(rows)}\nThat is more than rounding, which is all that --normalize mends.")
    if rows.table.ndim == 3 and rows.end is not None:  # one end serves every matrix, and stays
        rows.owner[rows.name] = rows.table * ((1 - rows.end) / rows.table.sum(axis=-1).clip(min=1e-300))[..., None]
        return
    rows.owner[rows.name] = rows.table / rows.sums[..., None]
    if rows.end is not None:
        rows.owner["end"] = rows.end / rows.sums


def _rounding(rows: Distributions) -> float:
    """How far rounding could have moved a sum: by half of the last decimal in each entry, up to a tenth in all."""
    decimals = next((n for n in range(2, 7) if np.allclose(rows.table, rows.table.round(n), rtol=0, atol=1e-12)), 7)
    return float(np.clip(rows.table.shape[-1] * 10.0**-decimals / 2, ROUNDING, 0.1)) + 1e-12


def _worst_sum(rows: Distributions) -> str:
    sums = np.atleast_1d(rows.sums)
    *matrix, row = worst = np.unravel_index(abs(sums - 1).argmax(), sums.shape)
    place = f"{rows.name}{''.join(f'[{n}]' for n in matrix)} row {row}" if rows.table.ndim > 1 else rows.name
    return f"{place}{'' if rows.end is None else ' with its end'} sums to {sums[worst]:.10g}, not 1."
