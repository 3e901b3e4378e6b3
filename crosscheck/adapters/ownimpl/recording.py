"""Which of ownimpl's calls are recorded, and what they mean."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from crosscheck.targets.recorder.recorder import Fields, Foreign
    from ownimpl import HMM, Batch

TABLES = {"posteriors": "posteriors", "log_alpha": "alpha", "log_beta": "beta", "filter": "filter"}
PATHS = {"viterbi": ("viterbi", "path_score"), "posterior_decode": ("posterior_decoding", "decoding_score")}
JUDGED = (*TABLES, *PATHS, "log_likelihood", "aic", "bic", "em_step", "fit", "supervised")
SAMPLERS = ("sample", "sample_paths")
OTHERS = """pair_posteriors expected_transitions path_log_probability fixed_lag stream forecast forecast_log_density
n_best viterbi_step fit_viterbi gradient fit_gradient standard_errors pseudo_residuals"""
CALLS = (*JUDGED, *SAMPLERS, *OTHERS.split())
STEP = "maximise"
FLOORED = ("gaussian", "gaussian_mixture", "lognormal", "regression")
BUILT_ON_OTHERS = ("regression", "product", "zero_inflated")


def owners() -> list[object]:
    drafts = sys.modules["ownimpl.training.drafts"]
    # The same kernels then take the same steps, but return after each, where it can be seen.
    vars(drafts)["MOST_WORK_AT_ONCE"] = 0
    return [sys.modules["ownimpl"].HMM, sys.modules["ownimpl.training.baum_welch"], drafts.Draft]


def kind(model: HMM) -> object:
    return len(model.start), type(model.emission).__name__


def snapshot(model: HMM) -> Fields:
    from ownimpl.emissions.base import FAMILIES
    from ownimpl.training.drafts import Draft

    model = model.model() if isinstance(model, Draft) else model
    if type(model.emission) not in FAMILIES.values():
        raise NotImplementedError(f"the referee has no {type(model.emission).__name__} emissions")
    return {"model": _with_arrays(model.to_dict())}


def _with_arrays(fields: Fields) -> Fields:
    def held(name: str, value: Foreign) -> object:
        if name == "parts" or type(value) is dict:
            return [*map(_with_arrays, value)] if name == "parts" else _with_arrays(value)
        return np.array(value) if type(value) is list and name not in ("states", "symbols") else value

    return {name: held(name, value) for name, value in fields.items() if name != "trials"}


def _numbers(emission: Foreign, batch: Batch) -> np.ndarray:
    """A row for each step, with a symbol's index for its label and NaN for a missing value."""
    if emission.family == "product":
        pairs = zip(emission.parts, emission.columns)
        return np.hstack([_numbers(part, batch.columns(span.start, span.stop)) for part, span in pairs])
    if emission.family != "categorical":
        return batch.rows(emission.width)
    symbols = emission.encode(batch)
    return (np.where(emission.observed(symbols), symbols, np.nan) if batch.has_missing else symbols).reshape(-1, 1)


def describe(name: str, model: HMM, arguments: Fields, result: Foreign, has_raised: bool) -> Fields:
    from ownimpl import Batch

    if name not in JUDGED:
        return {"is_sampler": True} if name in SAMPLERS else {"unjudged": "an audit does not cover this call"}
    given, known = arguments["sequence" if "sequence" in arguments else "sequences"], arguments.get("known_states")
    if iter(given) is given:
        raise NotImplementedError("its data came from an iterator, which can be read only once")
    is_one = "sequence" in arguments and not isinstance(given, Batch)
    batch = (Batch.of_one if is_one else Batch)(given, arguments["inputs"])
    evidence = model.evidence(batch, [known] if is_one and known is not None else known)
    fields = {**snapshot(model), "values": _numbers(model.emission, batch), "lengths": np.diff(batch.offsets)}
    fields.update(allowed=evidence.allowed, weights=arguments.get("weights"), lags=model.emission.lags)
    fields.update(inputs=batch.inputs if model.input_count else None)
    if name in ("fit", "em_step"):
        fitted = snapshot(model if has_raised else result.model if name == "fit" else result)
        step = {"number": 1, "before": snapshot(model), "after": fitted}
        steps = {"steps": [step]} if name == "em_step" and not has_raised else {}
        return {**fields, **fitted, **steps, "training": _training(arguments, model, fields["model"])}
    if has_raised:
        return fields
    results = [result] if is_one else result
    if name == "supervised":
        if np.any(arguments["variance_floor"]) or iter(arguments["paths"]) is arguments["paths"]:
            raise NotImplementedError("it is judged without a variance floor, and with its paths in a list")
        lengths = np.diff(evidence.batch.offsets)
        paths = [model.names.indices(path, "path", n).tolist() for path, n in zip(arguments["paths"], lengths)]
        options = {"paths": paths, "pseudocount": arguments["pseudocount"]}
        return {**fields, "options": options, "answers": {name: snapshot(result)["model"]}}
    if name in PATHS:
        answers = np.concatenate([each.path for each in results]), np.array([each.log_probability for each in results])
        return {**fields, "answers": dict(zip(PATHS[name], answers))}
    return {**fields, "answers": {TABLES[name]: np.concatenate(results)} if name in TABLES else {name: result}}


def _training(arguments: Fields, hmm: HMM, model: Fields) -> Fields:
    priors, floor = arguments["priors"], arguments["variance_floor"]
    given = {name: getattr(priors, name) for name in priors.given} if priors else {}
    fields = {"max_steps": arguments.get("max_steps"), "steps_option": "max_steps", "tol": arguments.get("tol") or 0}
    nodes = [model["emission"], *model["emission"].get("parts", ())]
    is_matrix = any(node.get("covariance_type") in ("full", "tied") for node in nodes)
    weights = [given.get(name, 0) for name in ("mean_weight", "scatter", "scatter_weight")]
    if any(map(np.ndim, weights)) or (is_matrix and np.any(floor)):
        return {**fields, "unjudged": "the referee floors no matrix, and takes one number for a prior's weight"}
    if np.any(floor) and model["emission"]["family"] not in FLOORED:
        return {**fields, "unjudged": f"the referee floors only these families: {', '.join(FLOORED)}"}
    if given and (type(model["transition"]) is dict or model["emission"]["family"] in BUILT_ON_OTHERS):
        return {**fields, "unjudged": "priors are judged with constant transitions and a plain family"}
    if "end" in model and np.ndim(given.get("transition", 0)):
        return {**fields, "unjudged": "with end probabilities, the referee takes one number for the transitions' prior"}
    paths = [*hmm.process.tables(), *(f"emission.{path}" for path in hmm.emission.tables())]
    names = [*arguments["frozen"], *["end"] * ("transition" in arguments["frozen"])]
    frozen = [re.sub(r"^emission\.", "", path) for path in paths if any(f".{name}." in f".{path}." for name in names)]
    counts = {name: given.pop(name) - 1 for name in ("start", "transition", "probs") if name in given}
    counts.update({"end": counts["transition"]} if "end" in model and "transition" in counts else {})
    rules = {
        "frozen": frozen,
        "pseudocounts": counts,
        "variance_floor": np.asarray(0 if floor is None else floor).tolist(),
    }
    setting = {
        "name": "priors=...",
        "remedy": "priors=None",
        "rules": {"pseudocounts": rules.pop("pseudocounts"), **given},
    }
    return {**fields, "rules": rules, "settings": [setting] if priors and priors.given else []}
