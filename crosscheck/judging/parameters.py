"""Judging a trained model, parameter by parameter."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from crosscheck.judging.expectation import Expectation, Malformed, Reader, as_array
from crosscheck.judging.parts import Fields, Numbers, Part, digest
from crosscheck.judging.tolerances import HOPELESS, Tolerance
from crosscheck.judging.verdicts import Judgement, malformed
from crosscheck.referee.objective import MOVES
from crosscheck.spec.emission import Emission
from crosscheck.spec.families import GAMMA, ZERO_INFLATED
from crosscheck.spec.family import Parameter, Role
from crosscheck.spec.model import Model
from crosscheck.spec.paths import is_chain, tables_in, within
from crosscheck.spec.tables import FITTED, Bools, Constraint, Floats, Json, Tables

# For each parameter, its `Estimate` in floats: the exact new value, the expected count behind each entry, and so on.
Estimates = Mapping[str, tuple[Floats, ...]]
SEARCHED = 1e-4  # relative: how near two solvers come to each other, and to the referee's witness


@dataclass
class Fitted(Numbers):
    """A `free` entry has no single right value, and need only be valid: at least `lowest`, in a row that sums to 1."""

    free: Bools | bool = False
    lowest: Floats | float = -np.inf
    sums_to_one: bool = False

    def open_entries(self) -> Bools:
        return np.broadcast_to(self.free, self.right.shape)

    def gaps(self, first: Floats, second: Floats) -> Floats:
        return np.where(self.free, 0.0, super().gaps(first, second))

    def judge(self, name: str, fields: Fields) -> Judgement:
        got = fields[name]
        invalid = ~np.isfinite(got) | (got < self.lowest)
        if self.sums_to_one:
            sums = got.sum(axis=-1) + (fields.get("end", 0) if name.startswith("transition") else 0)
            invalid |= (abs(sums - 1) > np.max(self.allowed) * got.shape[-1])[..., None]
        if (invalid & self.free).any():
            index = tuple(int(i) for i in np.argwhere(invalid & self.free)[0])
            row = index[:-1] if self.sums_to_one else index
            fault = replace(malformed(f"invalid {name}", "", name), index=row, actual=got[row].tolist())
            message = f"{fault.place} is {got[row].tolist()!s:.80}; the data leave it open, but it must be valid"
            return replace(fault, message=message, expected=self.right[row].tolist())
        choice = digest((got[self.free].round(4) + 0.0).tolist()) if np.any(self.free) else ""
        return replace(super().judge(name, fields), choice=choice)


def read_model(value: object) -> Json:
    if not isinstance(value, dict) or not isinstance(value.get("emission"), dict):
        hint = " (is `return model` missing?)" if value is None else ""
        raise Malformed(f"expected the updated model, not {value!r:.80}{hint}")
    return tables_in(value)


def reading_tables(names: Iterable[str]) -> Reader:
    return lambda value: {name: read_model(value).get(name) for name in names}


def expect_model(
    old: Model, estimates: Estimates, tolerance: Tolerance, frozen: frozenset[str] = frozenset(), growth: float = 1
) -> Expectation:
    parts = {
        name: Fitted(value, tolerance.parameter, free=abs(mass) <= tolerance.negligible, lowest=0.0)
        for name, (value, mass, *_) in estimates.items()
    }
    for name, parameter in old.parameters.items():
        parts[name].sums_to_one = parameter.constraint is Constraint.DISTRIBUTION
    degenerate = False
    for prefix, node in old.emission.nodes.items():
        own = within(prefix, parts)
        if prefix.startswith(tuple(searched_parts(old))) or not node.own_parameters:
            continue
        degenerate |= _scale_rates(own, node, tolerance) | _scale_variances(
            own, node, tolerance, within(prefix, estimates)
        )
    for prefix in searched_parts(old):
        degenerate |= _scale_searched(within(prefix, parts), within(prefix, old.parameters), within(prefix, old.tables))
    for part in parts.values():
        part.allowed, part.slack = part.allowed * growth, tolerance.probability_slack
    for name in frozen & set(old.tables):
        parts[name] = Fitted(old.tables[name], tolerance.untouched * abs(old.tables[name]), parts[name].unit)
    return Expectation(dict[str, Part](parts), reading_tables(parts), may_raise=degenerate)


def searched_parts(model: Model) -> list[str]:
    """The prefixes of the tables that the referee only has a witness for. A gamma shape is proven."""
    found = [MOVES] * (model.kind == "logistic")
    for prefix, node in model.emission.nodes.items():
        has_mixed_zeros = node.family is ZERO_INFLATED and any(support.is_whole for support in node.supports)
        is_searched = has_mixed_zeros or not (node.family.has_closed_form or node.family is GAMMA)
        found += [prefix] if is_searched and not prefix.startswith(tuple(found)) else []
    return found


def _scale_searched(parts: dict[str, Fitted], parameters: dict[str, Parameter], old: Tables) -> bool:
    """The objective gives the verdict, so these tolerances only pick an entry to name. True if a state collapses."""
    own = {name: parts[name] for name, each in parameters.items() if not is_chain(each.name) or each.role is Role.SLOPE}
    is_point: Bools | bool = False
    for name, part in own.items():
        if parameters[name].role in (Role.SCALE, Role.SHAPE) and "." not in name:
            is_point = is_point | ~np.isfinite(part.right) | ((part.right == 0) & (parameters[name].role is Role.SCALE))
    for name, part in own.items():
        is_real = parameters[name].constraint is Constraint.REAL
        part.right, part.free = np.where(is_point, old[name], part.right), part.free | is_point
        part.unit = abs(part.right) + abs(old[name]) + (old.get("scales", 1) if is_real else np.finfo(float).tiny)
        part.allowed, part.lowest = SEARCHED * part.unit, -np.inf if is_real else 0.0
    return bool(np.any(is_point))


def _scale_rates(parts: dict[str, Fitted], old: Emission, tolerance: Tolerance) -> bool:
    """Measure rates and shapes against their own size. True if some have no finite estimate."""
    rate, shape = old.with_role(Role.RATE), old.with_role(Role.SHAPE)
    if not rate:
        return False
    relative: Floats | float = tolerance.parameter
    unbounded = parts[shape.name].right > 1 / tolerance.collapse if shape else parts[rate.name].right > 1e300
    bounded = {each.name: np.where(unbounded, 1, parts[each.name].right) for each in (rate, shape) if each}
    if shape:
        relative = tolerance.gamma_fit(bounded[shape.name], means=bounded[shape.name] / bounded[rate.name])
    for name, table in bounded.items():
        part = parts[name]
        part.unit = np.maximum(table, old.tables[name]) + tolerance.negligible
        part.allowed, part.free = relative * part.unit, part.free | unbounded
    return bool(unbounded.any())


def _scale_variances(parts: dict[str, Fitted], emission: Emission, tolerance: Tolerance, estimates: Estimates) -> bool:
    """Measure means and covariances against the spread of the data. True if some covariance collapses."""
    if not (variance := emission.with_role(Role.VARIANCE)):
        return False
    means, covariances = parts[emission.family.location.name], parts[variance.name]
    old, new, matrices, kind = (
        emission.tables[variance.name],
        covariances.right,
        variance.is_matrix,
        emission.covariance_type,
    )
    # Rounding a value moves its log by as much as rounding a log of 1 would.
    distance_from_zero = abs(means.right) + (1 if emission.family.takes_logs else 0)
    coefficients = {name: extra for name in emission.own_parameters if any(map(np.ndim, extra := estimates[name][2:]))}
    if emission.family.location.name in coefficients:
        distance_from_zero = distance_from_zero + coefficients[emission.family.location.name][0]

    def variances(table: Floats) -> Floats:
        return np.diagonal(table, axis1=-2, axis2=-1) if matrices else table

    def like_means(table: np.ndarray) -> np.ndarray:
        return table[..., None] if kind == "spherical" else table[..., None, :] if kind == "tied" else table

    def outer(deviations: Floats) -> Floats:
        return deviations[..., :, None] * deviations[..., None, :] if matrices else deviations**2

    collapsed = variances(new) < tolerance.collapse * variances(old)
    if matrices:
        spread = np.sqrt(np.where(collapsed, variances(old), variances(new)))
        flat = np.linalg.eigvalsh(new / outer(spread))[..., :1] < tolerance.collapse
        collapsed = np.broadcast_to(collapsed.any(axis=-1, keepdims=True) | flat, collapsed.shape)
    spread = np.sqrt(np.where(collapsed, variances(old), variances(new)))

    means.unit, means.lowest = distance_from_zero + like_means(spread), -np.inf
    means.allowed = means.allowed * means.unit
    for name, (unit, blur) in coefficients.items():
        part = parts[name]
        part.unit, part.lowest = abs(part.right) + unit + tolerance.negligible, -np.inf
        part.allowed = tolerance.parameter * part.unit + 4 * tolerance.epsilon * blur
        part.free = part.free | (part.allowed > HOPELESS * part.unit)
    starved = covariances.free
    covariances.free = starved | (collapsed[..., None] if matrices else collapsed)
    covariances.unit = outer(spread)
    distance = np.where(means.free | like_means(collapsed), 0, distance_from_zero / like_means(spread)).max()
    covariances.allowed = tolerance.covariance(np.array(distance)) * covariances.unit
    # A collapsed variance may be its exact value, zero, to within rounding. One that no data reach must be positive.
    lowest = np.where(starved, np.finfo(float).tiny, -covariances.allowed)
    covariances.lowest = np.where(np.eye(new.shape[-1], dtype=bool), lowest, -np.inf) if matrices else lowest
    # Where the data leave a slope open, the normal equations are singular.
    return bool(collapsed.any() or any(np.any(parts[name].free) for name in coefficients))


def fitted_model(answer: object, like: Model) -> Model:
    """Raises Malformed unless the answer is a valid model of the same family and sizes."""
    given = read_model(answer)
    shapes = {name: table.shape for name, table in like.tables.items()}
    if "end" in given:
        shapes["end"] = shapes["start"]
    tables = {name: as_array(given.get(name), name, shape) for name, shape in shapes.items()}
    if spoilt := sorted(name for name, table in tables.items() if not np.isfinite(table).all()):
        raise Malformed(f"the fitted {spoilt[0]} is not finite", f"NaN in {', '.join(spoilt)}")
    model = like.like(tables)
    for name in model.parameters:
        try:
            model.check(name, FITTED)
        except ValueError as fault:
            raise Malformed(
                f"the fit is no model: {str(fault).splitlines()[0].rstrip('.')}", f"invalid {name}"
            ) from None
    return model
