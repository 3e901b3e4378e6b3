"""An emission: a typed view of its JSON, and of the emissions that it is made of."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self, cast

import numpy as np

from crosscheck.spec.distributions import Distribution
from crosscheck.spec.families import FAMILIES
from crosscheck.spec.family import Axis, CovarianceType, FamilySpec, Parameter, Role, Support
from crosscheck.spec.paths import as_table, flattened, replaced, under
from crosscheck.spec.tables import Floats, GivenTable, Json, Tables, checked_fields, checked_labels, checked_table


@dataclass(frozen=True)
class Emission:
    """A step in context is its values, then the inputs if they are read here, and then the `lags` steps before it."""

    json: Json

    @classmethod
    def of(cls, family: FamilySpec, covariance_type: CovarianceType | None = None, /, **tables: GivenTable) -> Self:
        kind = {"covariance_type": covariance_type} if family.covariance_types else {}
        return cls(replaced({"family": family.name, **kind}, tables))

    @property
    def family(self) -> FamilySpec:
        return FAMILIES[str(self.json["family"])]

    @property
    def covariance_type(self) -> CovarianceType | None:
        return cast(CovarianceType | None, self.json.get("covariance_type"))

    @property
    def symbols(self) -> list[str]:
        """The labels, where there are any."""
        return cast(list[str], self.json.get("symbols") or [])

    @cached_property
    def children(self) -> dict[str, "Emission"]:
        """By the prefix of their tables' paths."""
        if self.family.holds == "parts":
            return {f"parts.{n}.": Emission(part) for n, part in enumerate(cast(list[Json], self.json["parts"]))}
        return {"base.": Emission(cast(Json, self.json["base"]))} if self.family.holds else {}

    @cached_property
    def nodes(self) -> dict[str, "Emission"]:
        """This one and all within it, by prefix."""
        found = {"": self}
        for prefix, child in self.children.items():
            found |= under(prefix, child.nodes)
        return found

    @cached_property
    def own_parameters(self) -> dict[str, Parameter]:
        declared = {parameter.name: parameter for parameter in self.family.parameters}
        return {name: declared[name].of_type(self.covariance_type) for name in self.json if name in declared}

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {
            prefix + name: replace(parameter, name=prefix + name) if prefix else parameter
            for prefix, node in self.nodes.items()
            for name, parameter in node.own_parameters.items()
        }

    @cached_property
    def tables(self) -> Tables:
        given = flattened(self.json)
        return {path: as_table(given[path]) for path in self.parameters}

    @cached_property
    def width(self) -> int:
        """The number of symbols or features."""
        if self.family.holds == "parts":
            return self.columns[-1].stop
        return int(self.tables[self.family.location.name].shape[-1])

    @property
    def features(self) -> int:
        """The number of columns in the data."""
        return 1 if self.family.is_categorical else self.width

    @cached_property
    def columns(self) -> list[slice]:
        """Those that each child takes."""
        bounds = accumulate((child.features for child in self.children.values()), initial=0)
        return [slice(*pair) for pair in pairwise(bounds)]

    def _size_of(self, axis: Axis) -> int:
        holders = ((path, each.axes) for path, each in self.parameters.items() if axis in each.axes)
        return max((self.tables[path].shape[axes.index(axis)] for path, axes in holders), default=0)

    @cached_property
    def lags(self) -> int:
        return self._size_of("lags")

    @cached_property
    def input_count(self) -> int:
        return self._size_of("inputs")

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """Where each child's step in context lies within this one's."""
        found, earlier = {}, self.features + self.input_count
        for (prefix, child), span in zip(self.children.items(), self.columns, strict=True):
            own = range(self.features)[span]
            lagged = (earlier + lag * self.features + d for lag in range(child.lags) for d in own)
            found[prefix] = [*own, *range(self.features, self.features + child.input_count), *lagged]
        return found

    @cached_property
    def leaves(self) -> list["Emission"]:
        """For each column, the emission that takes it in the end."""
        return [leaf for child in self.children.values() for leaf in child.leaves] or [self] * self.features

    @cached_property
    def supports(self) -> list[Support]:
        """Of each column."""
        if self.family.is_categorical:
            return [replace(self.family.support, highest=self.width - 1)]
        inner = [support for child in self.children.values() for support in child.supports]
        if self.family.holds == "base":
            return [replace(each, lowest=0, rule="0 or more") if each.lowest > 0 else each for each in inner]
        return inner or [self.family.support] * self.width

    @cached_property
    def inflated(self) -> list[bool]:
        """For each column, whether it has zeros apart."""
        inner = [flag for child in self.children.values() for flag in child.inflated]
        return inner if self.family.holds == "parts" else [self.family.holds == "base"] * self.features

    @property
    def has_matrices(self) -> bool:
        return self.covariance_type in ("full", "tied")

    def with_role(self, role: Role) -> Parameter | None:
        return next((parameter for parameter in self.own_parameters.values() if parameter.role is role), None)

    def taking(self, axis: Axis, indices: Sequence[int]) -> "Emission":
        """With these states, features or components, in this order. Labels are left behind."""
        tables = {path: each.taking(self.tables[path], axis, indices) for path, each in self.parameters.items()}
        return self.with_tables(**tables).unlabelled()

    def unlabelled(self) -> "Emission":
        return Emission({name: value for name, value in self.json.items() if name != "symbols"})

    def with_tables(self, **tables: GivenTable) -> "Emission":
        return Emission(replaced(self.json, tables))

    def in_state(self, state: int) -> Distribution:
        """A regression's is that of its values less their `trend`."""
        inner = [child.in_state(state) for child in self.children.values()]
        if self.family.holds == "parts":
            return self.family.distribution(inner, self.columns)
        tables = {name: self.tables[name] for name in self.own_parameters}
        if self.covariance_type == "tied":
            shape = (*tables[self.family.location.name].shape, self.width)
            tables["covariances"] = np.broadcast_to(tables["covariances"][..., None, :, :], shape)
        return self.family.distribution(
            **{name: table[state] for name, table in tables.items()}, **dict(zip(["base"], inner, strict=False))
        )

    def trend(self, state: int, step: Floats) -> Floats:
        """What the context of a step adds to each feature's mean."""
        if self.children:
            return np.hstack([child.trend(state, step[self.places[prefix]]) for prefix, child in self.children.items()])
        inputs, earlier = np.split(step[self.features :], [self.input_count])
        found = self.tables["weights"][state] @ inputs if self.input_count else np.zeros(self.features)
        if self.lags:
            found = found + np.einsum("lde,le->d", self.tables["lag_weights"][state], earlier.reshape(self.lags, -1))
        return found


def checked_emission(given: object, name: str, shared: dict[Axis, int]) -> Json:
    """`shared` holds the sizes that the whole model agrees on. Raises ValueError."""
    fields, sizes = _own_fields(given, name), dict(shared)
    if "parts" in fields:
        if not (isinstance(parts := fields["parts"], list | tuple) and parts):
            raise ValueError(f"{name}.parts is {parts!r:.60}, but must be a list of emissions.")
        fields["parts"] = [checked_emission(part, f"{name}.parts[{n}]", shared) for n, part in enumerate(parts)]
    if "base" in fields:
        fields["base"] = base = checked_emission(fields["base"], f"{name}.base", shared)
        for fault in _dependences(Emission(base)):
            raise ValueError(f"{name}.base must be an emission whose features are independent numbers, not {fault}.")
        sizes["features"] = Emission(base).width
    for field, parameter in Emission(fields).own_parameters.items():
        fields[field] = checked_parameter(f"{name}.{field}", fields[field], parameter, sizes)
    shared |= {axis: sizes[axis] for axis in sizes.keys() & {"inputs"}}
    if "symbols" in fields:
        fields["symbols"] = checked_labels("symbols", fields["symbols"], sizes["symbols"])
    return fields


def checked_parameter(name: str, value: object, parameter: Parameter, sizes: dict[Axis, int]) -> object:
    """The sizes that are not yet known are taken from it."""
    table = checked_table(name, value, tuple(sizes.get(axis, axis) for axis in parameter.axes))
    sizes |= zip(parameter.axes, table.shape, strict=True)
    return table.tolist()


def _dependences(base: Emission) -> Iterator[str]:
    for node in base.nodes.values():
        if not node.family.has_independent_features:
            yield node.family.name
        elif node.has_matrices or node.lags:
            yield "one with lags" if node.lags else f"one with a {node.covariance_type} covariance"


def _own_fields(given: object, name: str) -> Json:
    if not isinstance(given, Mapping):
        raise ValueError(f"{name} must be an object with a family and its parameters, not {given!r:.60}.")
    if not isinstance(word := given.get("family"), str) or word not in FAMILIES:
        raise ValueError(f"{name}.family is {word!r}, but must be one of {', '.join(FAMILIES)}.")
    family = FAMILIES[word]
    # A file must say what its covariances mean, since a (K, D) diag and a (D, D) tied one can look alike.
    others = ["covariance_type"] * bool(family.covariance_types) + ([family.holds] if family.holds else [])
    names = ["family", *(parameter.name for parameter in family.parameters), *others]
    optional = [parameter.name for parameter in family.parameters if parameter.is_optional]
    optional += ["symbols", "trials"] if family.has_axis("symbols") else []
    fields = checked_fields(name, given, [each for each in names if each not in optional], optional)
    if family.covariance_types and fields["covariance_type"] not in family.covariance_types:
        choices = ", ".join(family.covariance_types)
        raise ValueError(f"{name}.covariance_type is {fields['covariance_type']!r}, but must be one of {choices}.")
    # ownimpl saves `trials` for its sampler. No answer that is judged depends on it.
    return {each: fields[each] for each in (*names, "symbols") if each in fields}
