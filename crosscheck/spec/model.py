"""A model. Its JSON is kept as it was given, since that is what is hashed and sent; the rest is a typed view of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np

from crosscheck.spec.emission import Emission, checked_emission, checked_parameter
from crosscheck.spec.family import Axis, FamilySpec, Parameter, Role
from crosscheck.spec.paths import CHAIN, as_table, flattened, is_chain, replaced, within
from crosscheck.spec.tables import (
    GIVEN,
    Constraint,
    Floats,
    GivenTable,
    Json,
    Strictness,
    Tables,
    checked_fields,
    checked_labels,
)
from crosscheck.spec.transitions import KINDS, PARAMETERS, Kind, Transitions

START = Parameter("start", Role.PROBABILITY, Constraint.DISTRIBUTION, ("states",))
END = Parameter("end", Role.PROBABILITY, Constraint.NON_NEGATIVE, ("states",))


@dataclass(frozen=True)
class Model:
    """The constructor trusts its JSON, which a fixture may make invalid on purpose. `checked` does not."""

    json: Json

    @classmethod
    def of(cls, start: GivenTable, transition: GivenTable, emission: Emission, end: GivenTable | None = None) -> Self:
        chain = {"start": start, "transition": transition} | ({} if end is None else {"end": end})
        return cls(replaced({}, chain) | {"emission": emission.json})

    @classmethod
    def checked(cls, given: object, strictness: Strictness = GIVEN) -> Self:
        """Raises ValueError."""
        fields = checked_fields("the model", given, ("start", "transition", "emission"), ("end", "states"))
        fields["transition"], sizes = _transition_fields(fields["transition"]), dict[Axis, int]()
        chain = flattened({name: fields[name] for name in CHAIN if name in fields})
        declared = cls(fields).chain_parameters.items()
        fields = replaced(fields, {path: checked_parameter(path, chain[path], each, sizes) for path, each in declared})  # type: ignore[misc]
        fields["emission"] = checked_emission(fields["emission"], "emission", sizes)
        if "states" in fields:
            fields["states"] = checked_labels("states", fields["states"], sizes["states"])
        model = cls(fields)
        for name in model.parameters:
            model.check(name, strictness)
        return model

    @cached_property
    def emission(self) -> Emission:
        return Emission(cast(Json, self.json["emission"]))

    @property
    def family(self) -> FamilySpec:
        return self.emission.family

    @property
    def kind(self) -> Kind:
        """Of its transitions."""
        transition = self.json["transition"]
        return transition["family"] if isinstance(transition, dict) else "constant"

    @property
    def is_plain(self) -> bool:
        """Whether it is the textbook's: one matrix, and one family that sees one step."""
        return self.kind == "constant" and self.family.is_plain

    @cached_property
    def chain_parameters(self) -> dict[str, Parameter]:
        return {each.name: each for each in (START, *PARAMETERS[self.kind], *[END] * self.has_end)}

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return self.chain_parameters | self.emission.parameters

    @cached_property
    def tables(self) -> Tables:
        chain = flattened({name: self.json.get(name) for name in CHAIN})
        return {path: as_table(chain[path]) for path in self.chain_parameters} | self.emission.tables

    @property
    def start(self) -> Floats:
        return self.tables["start"]

    @cached_property
    def transitions(self) -> Transitions:
        return Transitions(self.kind, self.tables)

    @property
    def transition(self) -> Floats:
        """The matrix or, where it changes, one with the same zeros as all of them together."""
        return self.tables["transition"] if self.kind == "constant" else self.transitions.matrices.mean(axis=0)

    @property
    def exits(self) -> Floats:
        return self.with_end(self.transition)

    def with_end(self, moves: Floats) -> Floats:
        """Each state's moves and then, where the model has one, its chance of ending."""
        ends = [np.broadcast_to(self.tables["end"][:, None], (*moves.shape[:-1], 1))] if self.has_end else []
        return np.concatenate([moves, *ends], axis=-1)

    @property
    def has_end(self) -> bool:
        return self.json.get("end") is not None

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def lags(self) -> int:
        return self.emission.lags

    @property
    def input_count(self) -> int:
        return self.transitions.input_count or self.emission.input_count

    @property
    def state_labels(self) -> list[str]:
        return cast(list[str], self.json.get("states") or [])

    @property
    def parameter_sizes(self) -> Floats:
        return np.concatenate([abs(table).ravel() for table in self.tables.values()])

    @property
    def free_parameters(self) -> int:
        others = (path for path in self.parameters if not path.startswith("transition"))
        return self.transitions.free_parameters + sum(
            self.parameters[path].constraint.free_entries(self.tables[path]) for path in others
        )

    def with_tables(self, **tables: GivenTable) -> "Model":
        chain = {path: tables.pop(path) for path in list(tables) if is_chain(path)}
        return Model(replaced(self.json, chain) | {"emission": self.emission.with_tables(**tables).json})

    def with_transitions(self, kind: Kind, **tables: GivenTable) -> "Model":
        return Model(self.json | {"transition": replaced({"family": kind}, tables)})

    def like(self, tables: Mapping[str, GivenTable]) -> "Model":
        """Of the same kinds, with these tables alone, which may have other sizes."""
        outline = {"start": None, "transition": self.json["transition"], "emission": self.emission.unlabelled().json}
        return Model(outline).with_tables(**tables)

    def check(self, name: str, strictness: Strictness) -> None:
        """Raises ValueError if this parameter breaks its constraint."""
        constraint, table = self.parameters[name].constraint, self.tables[name]
        if name.startswith("transition") and constraint is Constraint.DISTRIBUTION and self.has_end:
            name, table = f"{name} plus end", self.with_end(table)
        elif name == END.name and self.kind == "logistic":
            constraint = Constraint.PROBABILITY
        constraint.check(name if name.startswith(CHAIN) else f"emission.{name}", table, strictness)


def _transition_fields(given: object) -> object:
    if not isinstance(given, Mapping):
        return given
    if not isinstance(kind := given.get("family"), str) or kind not in KINDS[1:]:
        raise ValueError(f"transition.family is {kind!r}, but must be one of {', '.join(KINDS[1:])}.")
    names = within("transition.", {each.name: each for each in PARAMETERS[kind]})
    return checked_fields("transition", given, ["family", *names])
