"""Models to and from hmmlearn's objects."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from hmmlearn import hmm

from crosscheck.adapters.hmmlearn import recording
from crosscheck.errors import InputError
from crosscheck.spec.model import Model
from crosscheck.spec.tables import Json
from crosscheck.user_data.objects import Use, as_json

CLASSES = {family: (name, parameters) for name, (family, parameters) in reversed(recording.CLASSES.items())}


def read(fitted: hmm.BaseHMM) -> Json:
    return as_json(recording.model_of, fitted)


def uses(copy: hmm.BaseHMM, sequences: Sequence[np.ndarray], steps: int) -> Iterator[Use]:
    data = np.concatenate(sequences), [len(sequence) for sequence in sequences]
    yield "log_likelihood", partial(copy.score, *data)
    yield "posteriors", partial(copy.predict_proba, *data)
    yield (
        ("viterbi", partial(copy.decode, *data))
        if copy.algorithm == "viterbi"
        else ("posterior_decoding", partial(copy.predict, *data))
    )
    copy.init_params, copy.n_iter = "", steps
    copy.monitor_.n_iter = steps
    yield "em_step", partial(copy.fit, *data)


def history(fitted: hmm.BaseHMM) -> Json:
    """Of the fit that made this model."""
    monitor = fitted.monitor_
    limit = min(fitted.n_iter, monitor.n_iter)
    return {
        "scores": list(monitor.history),
        "steps": monitor.iter,
        "max_steps": limit,
        "tol": monitor.tol,
        "steps_option": "n_iter",
    }


def build(model: Model, **options: object) -> hmm.BaseHMM:
    if model.family.name not in CLASSES:
        raise InputError(f"hmmlearn has no {model.family} emissions.")
    if model.has_end or model.kind != "constant":
        raise InputError(f"hmmlearn has no {'end probabilities' if model.has_end else f'{model.kind} transitions'}.")
    (name, parameters), tables = CLASSES[model.family.name], model.tables
    attributes = {parameter: attribute.lstrip("_") for parameter, (attribute, _) in parameters.items()}
    options |= {"covariance_type": model.emission.covariance_type} if model.family.covariance_types else {}
    options |= {"n_mix": tables["weights"].shape[1]} if "weights" in tables else {}
    built = getattr(hmm, name)(model.states, **{"init_params": "", **options})
    built.n_features = model.emission.width
    for parameter, attribute in {"start": "startprob_", "transition": "transmat_", **attributes}.items():
        setattr(built, attribute, tables[parameter].copy())
    return built
