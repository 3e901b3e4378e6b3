"""The inputs beside the user's sequences: some of the data's columns, or tables of their own."""

from collections.abc import Sized
from typing import Any

import numpy as np

from crosscheck.errors import InputError
from crosscheck.spec.model import Model
from crosscheck.spec.sequences import checked_inputs
from crosscheck.spec.tables import Floats
from crosscheck.user_data.table import Reading


def input_names(given: object, model: Model) -> list[str]:
    """The columns that `given` names. None if it is tables."""
    names = [given] if isinstance(given, str) else given
    if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
        return []
    if len(names) != model.input_count:
        raise InputError(f"--inputs names {len(names)} column(s), but the model reads {model.input_count} input(s).")
    return list(names)


def inputs_beside(reading: Reading, tables: Any, model: Model, source: str) -> list[Floats] | None:
    """`tables` were given apart from the data: one for each sequence, or one for all the steps."""
    if tables is not None and reading.inputs is not None:
        raise InputError(f"{source} has inputs of its own, and inputs= gives others.")
    if tables is not None and reading.is_reordered:
        raise InputError(f"{source}: its rows are read in another order, so put the inputs in it and name them.")
    if (tables := reading.inputs if tables is None else tables) is None:
        return None
    if not isinstance(tables, Sized):
        raise InputError(f"{source}: inputs must be names of columns, a table or a list of tables, not {tables!r:.60}.")
    lengths = [len(sequence) for sequence in reading.sequences]
    try:
        if hasattr(tables, "to_numpy") or len(tables) == sum(lengths) != len(lengths):
            whole = checked_inputs(model, [tables], [range(sum(lengths))])  # type: ignore[list-item]
            return whole and np.split(whole[0], np.cumsum(lengths)[:-1])
        return checked_inputs(model, list(tables), reading.sequences)  # type: ignore[call-overload]
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
