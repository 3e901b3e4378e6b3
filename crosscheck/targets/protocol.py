"""The messages that pass between crosscheck and a worker. docs/formats.md describes them on the wire."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Literal, cast

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveFloat, field_validator, model_validator

from crosscheck.spec.families import CATEGORICAL, family_named
from crosscheck.spec.family import COVARIANCE_TYPES, CovarianceType, FamilySpec
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.operations import OPERATIONS, Operation
from crosscheck.spec.options import KEYWORDS
from crosscheck.spec.sequences import Shape, Steps, joined
from crosscheck.spec.tables import AS_GIVEN, Dtype, Floats, Json
from crosscheck.spec.transitions import Kind
from crosscheck.targets.worker.wire import encode

Family = Annotated[FamilySpec, AS_GIVEN, AfterValidator(family_named)]


@dataclass(frozen=True)
class Call:
    """`operation(model, *arguments, **options)`"""

    operation: Operation
    model: Model
    arguments: Json
    options: Json = field(default_factory=dict)
    inputs: Floats | list[Floats] | None = None  # laid out like the sequence or sequences; it travels as an option

    @classmethod
    def of(cls, operation: Operation, model: Model, /, *arguments: object, **options: object) -> "Call":
        return cls(operation, model, dict(zip(operation.arguments, arguments, strict=True)), options)

    @property
    def keywords(self) -> Json:
        return self.options if self.inputs is None else self.options | {"inputs": encode(self.inputs)}

    def on(self, fixture: Fixture, sequence: int | None = None, ahead: int = 0) -> "Call":
        """With the inputs of one of a fixture's sequences, and of so many steps after it; or with those of all."""
        if fixture.inputs is None or self.inputs is not None or not self.sequences:
            return self
        if sequence is None:
            return replace(self, inputs=[np.asarray(table) for table in fixture.inputs])
        return replace(self, inputs=fixture.inputs_for(sequence, len(fixture.sequences[sequence]) + ahead))

    def request(self) -> Json:
        named = {"operation": self.operation.value, "model": self.model.json}
        return {**named, "arguments": self._arguments(list), "options": self.keywords}

    def binary_request(self, holds_model: bool) -> Json:
        """For a worker that declares `binary`."""
        model = None if holds_model else encode(self.model.json, binary=True)
        arguments = self._arguments(lambda steps: joined(self.model, [steps]))
        fields = {"model": model, "arguments": arguments, "options": self.keywords}
        return {"operation": self.operation.value, "binary": True, **fields}

    def _arguments(self, form: Callable[[Steps], object]) -> Json:
        arguments = dict(self.arguments)
        if "sequence" in arguments:
            arguments["sequence"] = form(self.sequences[0])
        if "sequences" in arguments:
            arguments["sequences"] = [*map(form, self.sequences)]
        return arguments

    @property
    def sequences(self) -> list[Steps]:
        given = cast(dict[str, list[Steps]], self.arguments)
        if "batch" in given:
            return [steps[:n] for steps, n in zip(given["batch"], cast(list[int], given["lengths"]), strict=True)]
        return [cast(Steps, given["sequence"])] if "sequence" in given else given.get("sequences", [])

    @property
    def em_steps(self) -> int:
        return cast(int, self.arguments.get("steps", 1))

    @cached_property
    def shape(self) -> Shape:
        return Shape.of(self.model, self.sequences)


class Gap(StrEnum):
    """Why a result is `unsupported` or `inconclusive`. It stands as the result's symptom."""

    NOT_OFFERED = "not offered"
    LIMIT = "declared limit"
    DECLINED = "declined"  # offered, and then met with NotImplementedError
    UNFINISHED = "unfinished"
    PRECISION = "precision"  # of the target's dtype, or of the referee
    OUT_OF_REACH = "out of reach"  # too slow for one of the largest inputs


@dataclass(frozen=True)
class Answer:
    """How a call ended. `message` says why, whenever there is no value."""

    outcome: Literal["returned", "raised", "unsupported", "crashed", "timed out", "not run"]
    value: Any = None
    message: str = ""
    traceback: str = ""
    modified: tuple[str, ...] = ()
    gap: Gap | None = None  # of one that is unsupported or was not run

    @property
    def is_out_of_memory(self) -> bool:
        kind = self.message.partition(":")[0]
        return kind.endswith("MemoryError") or (self.outcome == "crashed" and kind.endswith("of memory"))


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid")

    min_states: int | None = None
    max_states: int | None = None
    min_steps: int | None = None
    max_steps: int | None = None
    max_symbols: int | None = None
    max_features: int | None = None
    max_sequences: int | None = None
    max_lags: int | None = None
    max_inputs: int | None = None

    def phrases(self) -> dict[str, str]:
        words = {"min": "at least", "max": "at most"}
        return {
            name: f"{words[name[:3]]} {limit} {name[4 : -1 if limit == 1 else None]}"
            for name, limit in self._sizes().items()
        }

    def exceeded_by(self, call: Call) -> str | None:
        shape = call.shape
        sizes = {"min_steps": shape.shortest, "max_steps": shape.longest}
        for name, limit in self._sizes().items():
            size = sizes.get(name, getattr(shape, name[4:]))
            if 0 < size < limit if name.startswith("min") else size > limit:
                return self.phrases()[name]
        return None

    def _sizes(self) -> dict[str, int]:
        return {name: limit for name in Limits.model_fields if (limit := getattr(self, name)) is not None}


class OperationLimits(Limits):
    """What one operation or option takes, where that is less than the others do."""

    families: list[Family] | None = None
    covariance_types: list[CovarianceType] | None = None
    transitions: list[Kind] | None = None
    end: bool | None = None
    missing: bool | None = None

    def phrases(self) -> dict[str, str]:
        kinds = {"families": self.families, "covariance_types": self.covariance_types, "transitions": self.transitions}
        features = {"end": (self.end, "end probabilities"), "missing": (self.missing, "missing values")}
        return (
            super().phrases()
            | {name: _only(names) for name, names in kinds.items() if names is not None}
            | {name: f"no {words}" for name, (is_taken, words) in features.items() if is_taken is False}
        )

    def exceeded_by(self, call: Call) -> str | None:
        nodes = call.model.emission.nodes.values()
        outside = {
            "families": any(node.family not in (self.families or ()) for node in nodes),
            "covariance_types": any(
                node.covariance_type not in (None, *(self.covariance_types or ())) for node in nodes
            ),
            "transitions": call.model.kind not in (self.transitions or ()),
            "end": call.model.has_end,
            "missing": call.shape.has_missing,
        }
        return next((text for name, text in self.phrases().items() if outside.get(name)), super().exceeded_by(call))


def _only(names: Sequence[object]) -> str:
    return f"only {', '.join(map(str, names))}" if names else "no model"


class Declaration(BaseModel):
    """A worker's reply to `hello`: what it can be asked."""

    protocol: int
    operations: dict[str, list[str]]
    families: list[Family] = [CATEGORICAL]
    covariance_types: list[CovarianceType] = list(COVARIANCE_TYPES)
    transitions: list[Kind] = ["constant"]
    dtype: Dtype = "float64"
    binary: bool = False  # it takes arrays as bytes, and keeps the last model
    end: bool = False
    missing: bool = False
    limits: Limits = Limits()
    operation_limits: dict[str, OperationLimits] = {}
    bridges: dict[str, str] = {}
    conventions: tuple[str, ...] = ()  # the library's own defaults, which no other target may plead
    timeout: PositiveFloat | None = None
    misspelt: dict[str, str] = {}
    like_helpers: list[str] = []  # operations that may have their names by chance
    uncalled: list[str] = []  # functions that are no operation, and that no operation uses
    python: str | None = None
    packages: dict[str, str] = {}

    @field_validator("operations", mode="before")
    @classmethod
    def _names_alone_take_no_options(cls, operations: object) -> object:
        return {str(name): [] for name in operations} if isinstance(operations, list) else operations

    @model_validator(mode="before")
    @classmethod
    def _limits_may_name_operations(cls, fields: object) -> object:
        if not (isinstance(fields, dict) and isinstance(limits := fields.get("limits"), dict)):
            return fields
        own = {name: limits[name] for name in (*OPERATIONS, *KEYWORDS) if name in limits}
        shared = {name: limit for name, limit in limits.items() if name not in own}
        return {**fields, "limits": shared, "operation_limits": own}

    def limit_phrases(self) -> list[str]:
        own = self.operation_limits.items()
        return [
            *self.limits.phrases().values(),
            *(f"{phrase} in {name}" for name, limits in own for phrase in limits.phrases().values()),
        ]

    def objection(self, call: Call) -> Answer | None:
        """The answer to a call that lies outside what was declared."""
        if absent := self._absent(call):
            return Answer("unsupported", message=absent, gap=Gap.NOT_OFFERED)
        own = [limits for name, limits in self.operation_limits.items() if name in (call.operation, *call.options)]
        if limit := next(filter(None, (limits.exceeded_by(call) for limits in [self.limits, *own])), None):
            return Answer("unsupported", message=f"declared limit: {limit}", gap=Gap.LIMIT)
        return None

    def lacks(self, model: Model) -> str | None:
        for emission in model.emission.nodes.values():
            if emission.family not in self.families:
                return f"no {emission.family} emissions"
            if emission.covariance_type not in (None, *self.covariance_types):
                return f"no {emission.covariance_type} covariances"
        return None if model.kind in self.transitions else f"no {model.kind} transitions"

    def _absent(self, call: Call) -> str | None:
        if call.operation not in self.operations:
            return f"no {call.operation}()"
        if absent := [option for option in call.options if option not in self.operations[call.operation]]:
            return f"{call.operation}() takes no {absent[0]}"
        if lacking := self.lacks(call.model):
            return lacking
        if call.inputs is not None and "inputs" not in self.operations[call.operation]:
            return f"{call.operation}() takes no inputs"
        if call.model.has_end and not self.end:
            return "no end probabilities"
        return "no missing values" if not self.missing and call.shape.has_missing else None
