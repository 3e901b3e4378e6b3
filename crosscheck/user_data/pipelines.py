"""What reaches the user's HMM: the data after a pipeline's earlier steps, and in which dtype."""

import copy
from collections.abc import Sequence

import numpy as np
import pandas as pd

from crosscheck.errors import InputError
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.sequences import joined
from crosscheck.user_data.formats import is_file
from crosscheck.user_data.table import SEQUENCE, TIME


def through_pipeline(model: object, data: object) -> tuple[object, object]:
    """A scikit-learn Pipeline becomes its last step, and the data what that step gets."""
    while hasattr(model, "steps") and hasattr(model, "named_steps"):
        if is_file(data):
            raise InputError("A Pipeline takes its data as an array or a frame. Read the file, and pass that.")
        *earlier, (_, model) = model.steps
        for name, step in (pair for pair in earlier if pair[1] not in (None, "passthrough")):
            transform = copy.deepcopy(step).transform
            try:
                data = copy.deepcopy(data)  # a step may work in place
                if isinstance(data, list | tuple) and all(np.ndim(each) == 2 for each in data):
                    data = [*map(transform, data)]
                else:
                    data = transform(data)
            except Exception as error:
                raise InputError(f"The Pipeline's step {name!r} fails on this data: {error}") from None
    return model, data


def as_remembered(model: object, data: object) -> tuple[object, list[str], list[str] | None]:
    """The data, and what --columns and --inputs would name, for an estimator that gives its columns roles."""
    if not (hasattr(model, "column_roles") and hasattr(model, "n_features_in_")):
        return data, [], None
    roles, names = model.column_roles(), list(getattr(model, "feature_names_in_", ()))
    if not (names and (isinstance(data, pd.DataFrame) or is_file(data))):
        if not (roles.inputs or roles.sequence) or getattr(data, "shape", ())[1:] != (model.n_features_in_,):
            return data, [], None
        names = [f"V{n + 1}" for n in range(model.n_features_in_)]
        data = pd.DataFrame(np.asarray(data), columns=names)
    observed, inputs, sequence = ([names[index] for index in each] for each in roles)
    return data, [*observed, *(f"{SEQUENCE}={name}" for name in sequence or [""]), f"{TIME}="], inputs or None


def data_type(data: object, features: Sequence[str] = ()) -> str:
    """The dtype that a library would see. Empty for lists and files, which have none."""
    types = []
    for part in data if isinstance(data, list | tuple) else [data]:
        if isinstance(part, pd.DataFrame):
            numeric = part.select_dtypes("number")
            part = numeric[[name for name in numeric if str(name).strip() in features or not features]]
        if not hasattr(part, "shape"):
            return ""
        types.append(np.asarray(part).dtype)
    return str(np.result_type(*types)) if types and all(each.kind in "iuf" for each in types) else ""


def as_arrays(fixture: Fixture, dtype: str = "") -> list[np.ndarray]:
    """A table for each sequence, with NaN for a missing value. It is in `dtype` wherever that can hold it."""
    values = joined(fixture.model, fixture.sequences)
    is_whole = all(support.is_whole for support in fixture.model.emission.supports)
    if fixture.shape.has_missing:
        values = np.where(values < 0, np.nan, values) if fixture.family.is_categorical else values
        dtype = dtype if "float" in dtype else "float64"
    elif not dtype or (fixture.family.is_categorical and "int" not in dtype):
        dtype = "int64" if is_whole else "float64"
    rows = values.astype(dtype).reshape(len(values), -1)
    return np.split(rows, np.cumsum([len(steps) for steps in fixture.sequences])[:-1])
