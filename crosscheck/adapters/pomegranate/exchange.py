"""Models to and from pomegranate's objects."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from pomegranate import distributions
from pomegranate.gmm import GeneralMixtureModel
from pomegranate.hmm import DenseHMM

from crosscheck.adapters.pomegranate import recording
from crosscheck.errors import InputError
from crosscheck.spec.emission import Emission
from crosscheck.spec.families import CATEGORICAL, FAMILIES, GAUSSIAN, GAUSSIAN_MIXTURE, LOGNORMAL, PRODUCT, STUDENT_T
from crosscheck.spec.model import Model
from crosscheck.spec.tables import FITTED, Constraint, Floats, Json
from crosscheck.user_data.objects import Use, as_json

CLASSES = {FAMILIES[family]: (name, attributes) for name, (family, attributes) in recording.CLASSES.items()}
KINDS = recording.KINDS


def read(fitted: DenseHMM) -> Json:
    """Equal ends beside rows that already sum to 1 only scale every score, and are dropped."""
    held = Model(as_json(recording.model_of, fitted))
    tables = dict(held.tables)
    for name, parameter in held.parameters.items():
        if parameter.constraint is Constraint.DISTRIBUTION:
            tables[name] = _rescaled(tables[name])
    if np.allclose(held.transition.sum(axis=1), 1, rtol=0, atol=FITTED.row_sum) and np.ptp(tables["end"]) == 0:
        del tables["end"]
    else:
        exits = _rescaled(held.exits)
        tables |= {"transition": exits[:, :-1], "end": exits[:, -1]}
    return held.like(tables).json


def _rescaled(rows: Floats) -> Floats:
    """Undo float32 rounding. A sum that is really off stays so, for the model's own check to report."""
    sums = rows.sum(axis=-1, keepdims=True)
    return rows / np.where(abs(sums - 1) < FITTED.row_sum, sums, 1)


def uses(copy: DenseHMM, sequences: Sequence[np.ndarray], steps: int) -> Iterator[Use]:
    def batch(alike: list[np.ndarray]) -> torch.Tensor:
        is_there = ~np.isnan(values := np.array(alike))
        if is_there.all():
            return torch.tensor(values)
        values = np.nan_to_num(values).astype(
            int if isinstance(copy.distributions[0], distributions.Categorical) else values.dtype
        )
        return torch.masked.MaskedTensor(torch.tensor(values), torch.tensor(is_there))

    batches = [batch([s for s in sequences if len(s) == length]) for length in dict.fromkeys(map(len, sequences))]
    methods = {"log_likelihood": "log_probability", "posteriors": "predict_proba", "viterbi": "viterbi"}
    for check, name in (methods | {"posterior_decoding": "predict"}).items():
        yield from ((check, partial(getattr(copy, name), each)) for each in batches if hasattr(copy, name))
    copy.max_iter = steps
    yield "em_step", partial(copy.fit, batches)


def build(model: Model) -> DenseHMM:
    if model.kind != "constant":
        raise InputError(f"pomegranate has no {model.kind} transitions.")
    default, chain = torch.get_default_dtype(), {name: model.tables[name].copy() for name in model.chain_parameters}
    torch.set_default_dtype(torch.float64)
    try:
        states = [_state(model.emission, k) for k in range(model.states)]
        return DenseHMM(states, chain["transition"], chain["start"], chain.get("end", np.ones(model.states)))
    finally:
        torch.set_default_dtype(default)


def _state(emission: Emission, k: int) -> torch.nn.Module:
    if (family := emission.family) not in CLASSES:
        raise InputError(f"pomegranate has no {family} emissions.")
    (name, attributes), tables = CLASSES[family], {name: table.copy() for name, table in emission.tables.items()}

    def normals(means: Floats, covariances: Floats) -> list[distributions.Normal]:
        kind = next((name for name, own in KINDS.items() if own == emission.covariance_type), "full")
        shape = (*means.shape, means.shape[1]) if kind == "full" else means.shape
        spreads = np.broadcast_to(covariances[:, None] if kind == "sphere" else covariances, shape)
        return [distributions.Normal(mean, spread.copy(), kind) for mean, spread in zip(means, spreads, strict=True)]

    if family is GAUSSIAN:
        return normals(tables["means"], tables["covariances"])[k]
    if family is GAUSSIAN_MIXTURE:
        return GeneralMixtureModel(normals(tables["means"][k], tables["covariances"][k]), priors=tables["weights"][k])
    if family is PRODUCT:
        if any(part.features > 1 for part in emission.children.values()):
            raise InputError("pomegranate has no product whose parts have several columns. Give each its own part.")
        return distributions.IndependentComponents([_state(part, k) for part in emission.children.values()])
    if family is STUDENT_T:
        if np.ptp(dofs := tables["dofs"][k]) or dofs[0] % 1:
            raise InputError("pomegranate's StudentT has one whole number of degrees of freedom for each state.")
        return distributions.StudentT(int(dofs[0]), tables["locations"][k], tables["scales"][k] ** 2)
    values = [1 / tables[own][k] if theirs == "scales" else tables[own][k] for own, theirs in attributes.items()]
    options = {"covariance_type": "diag"} if family is LOGNORMAL else {}
    return getattr(distributions, name)(*([values[0][None]] if family is CATEGORICAL else values), **options)
