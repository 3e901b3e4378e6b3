"""Models from ownimpl's objects."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from crosscheck.errors import InputError
from crosscheck.spec.tables import Json
from crosscheck.user_data.objects import Use
from ownimpl import HMM, Batch
from ownimpl.core.timeline import Inputs


def _model(given: object) -> HMM:
    model = given.model_ if hasattr(type(given), "model_") else given  # type: ignore[attr-defined]
    if not isinstance(model, HMM):
        raise InputError(f"A {type(model).__name__} is not an ownimpl.HMM, nor an estimator.")
    return model


def read(model: object) -> Json:
    return _model(model).to_dict()


def uses(copy: object, sequences: Sequence[np.ndarray], steps: int, inputs: Inputs = None) -> Iterator[Use]:
    model, batch = _model(copy), Batch(map(np.ma.masked_invalid, sequences), inputs)
    for name in ("log_likelihood", "posteriors", "viterbi"):
        yield name, partial(getattr(model, name), batch)
    yield "em_step", partial(model.fit, batch, steps)
