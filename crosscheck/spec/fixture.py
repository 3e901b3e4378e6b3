"""A fixture: a model, some sequences, and why they are here."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import cached_property, partial
from typing import Annotated, Literal, TypedDict, Unpack, get_args

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    JsonValue,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    WrapValidator,
)

from crosscheck.spec.family import FamilySpec
from crosscheck.spec.model import Model
from crosscheck.spec.options import Options, checked_options
from crosscheck.spec.sequences import (
    ObservedSequence,
    PackedSteps,
    Shape,
    Step,
    Steps,
    checked_inputs,
    checked_sequences,
    pieces,
)
from crosscheck.spec.tables import AS_GIVEN, Floats, GivenTable, Json

Tier = Literal["core", "edge", "extreme"]
TIERS: tuple[Tier, ...] = get_args(Tier)
GRID = "grid"  # the source of the fixtures in which every family meets every stress
RUNG = "rung"  # and of the largest of those


OBJECT = WithJsonSchema({"type": "object"})
TABLE = WithJsonSchema({"type": "array", "items": {"type": "array", "items": {"type": "number"}}})
LISTED = list[Annotated[Step, AS_GIVEN]]
AS_LIST = GetPydanticSchema(lambda _, handler: handler(LISTED))


class Stress(StrEnum):
    """What takes a shipped fixture out of the ordinary. Each completes "fragile on"."""

    SMALL = "very small input"
    ZEROS = "zeros in the model"
    IMPOSSIBLE = "impossible sequences"
    UNVISITED = "states that the data hardly visit"
    UNSEEN = "symbols that do not occur"
    COLLAPSE = "variances that collapse"
    TIES = "near ties"
    TINY = "tiny probabilities"
    OUTLIERS = "outliers"
    SCALE = "very small or large parameters"
    OFFSET = "data far from zero"
    COUNTS = "large counts"
    CORRELATION = "correlated features"
    LATE = "evidence that comes late"
    LENGTHS = "sequences of unequal length"
    STEPS = "long sequences"
    SEQUENCES = "many sequences"
    STATES = "many states"
    SYMBOLS = "many symbols"
    FEATURES = "many features"
    INVALID = "invalid input"


def _unless_packed(given: object, validate: Callable[[object], object]) -> object:
    return given if isinstance(given, PackedSteps) else validate(given)


def _listed(table: GivenTable) -> object:
    return np.asarray(table).tolist()


def _as_model(given: object) -> Model:
    if not isinstance(given, Model | dict):
        raise ValueError("a model must be an object")
    return given if isinstance(given, Model) else Model(given)


class Figure(BaseModel):
    """A value printed in the fixture's source. `erratum` gives the cause when the source got it wrong."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    quantity: str
    printed: JsonValue = Field(
        default=None, description="Numbers are strings, so that they keep the digits that were printed"
    )
    sequence: int = 0
    after_steps: int = Field(default=0, description="EM steps taken first")
    path: list[int] | None = None
    select: list[list[int]] | None = Field(
        default=None, description="The printed entries' indices, where not all were printed"
    )
    exact: JsonValue = Field(default=None, description="The right value, worked out in fractions or in many digits")
    erratum: str | None = None


class Details(TypedDict, total=False):
    """What a fixture may say of itself, besides its name and its input."""

    stress: str
    only: list[str] | None
    also: list[str]
    invalid: bool
    slow: bool


class Changes(Details, total=False):
    id: str
    tier: Tier
    source: str
    catches: str
    model: Model
    sequences: Sequence[Steps]
    inputs: Sequence[GivenTable] | None
    options: Options
    published: list[Figure]
    features: list[str]


class Fixture(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str = Field(min_length=1)
    tier: Tier = "core"
    source: str = Field(default="", description="Where the model and the data come from")
    catches: str = Field(default="", description="What this fixture is there to catch")
    stress: str = Field(default="", description="What is unusual about it, as in: fragile on long sequences")
    model: Annotated[Model, AS_GIVEN, AfterValidator(_as_model), PlainSerializer(lambda model: model.json), OBJECT]
    sequences: list[Annotated[Steps, AS_LIST, WrapValidator(_unless_packed), PlainSerializer(list, LISTED)]]
    inputs: Sequence[Annotated[GivenTable, PlainSerializer(_listed), TABLE]] | None = Field(
        default=None, description="For each sequence, a table with a row for each step"
    )
    options: Annotated[Options, GetPydanticSchema(lambda _, handler: handler(Json))] = Field(
        default=Options(), description="Further arguments, such as weights or priors, for the checks that take them"
    )
    only: list[str] | None = Field(default=None, description="Run just these checks")
    also: list[str] = Field(default=[], description="Run these checks besides the standard ones")
    invalid: bool = Field(default=False, description="The input breaks a rule on purpose, and should be refused")
    slow: bool = Field(default=False, description="Runs only under --full")
    published: list[Figure] = []
    features: list[str] = Field(default=[], description="The names of the data's columns, for plots")

    @property
    def family(self) -> FamilySpec:
        return self.model.family

    @cached_property
    def shape(self) -> Shape:
        return Shape.of(self.model, self.sequences)

    @property
    def observed(self) -> list[ObservedSequence]:
        known = self.options.get("known_states") or itertools.repeat(None)
        weights = self.options.get("weights") or itertools.repeat(1.0)
        inputs = self.inputs or itertools.repeat(None)
        return list(map(partial(ObservedSequence.of, self.model), self.sequences, known, weights, inputs))

    def inputs_for(self, sequence: int, steps: int) -> Floats | None:
        """For so many steps. Past the sequence's last, they start again from its first step that has a state."""
        if not self.inputs:
            return None
        given, own = np.split(np.asarray(self.inputs[sequence], dtype=float), [self.model.lags])
        return np.vstack([given, own.take(range(steps - len(given)), axis=0, mode="wrap")])

    def keeping(self, chosen: Iterable[tuple[int, Sequence[int]]]) -> "Fixture":
        """With these steps of these sequences, and their inputs."""

        def taken(steps: Steps, chosen: Sequence[int]) -> Steps:
            return steps[chosen.start : chosen.stop] if isinstance(chosen, range) else [steps[t] for t in chosen]

        kept = list(chosen)
        inputs = self.inputs and [np.asarray(self.inputs[n])[list(steps)].tolist() for n, steps in kept]
        return self.changed(sequences=[taken(self.sequences[n], steps) for n, steps in kept], inputs=inputs)

    @cached_property
    def content_hash(self) -> str:
        """Covers what is computed on, so that a reworded description is still the same fixture."""
        # The JSON of [model, sequences, options], a piece at a time.
        content = hashlib.sha256(f"[{json.dumps(self.model.json, sort_keys=True)}, [".encode())
        for n, steps in enumerate(self.sequences):
            texts = (json.dumps(piece, sort_keys=True)[1:-1] for piece in pieces(steps))
            content.update(f"{', ' if n else ''}[{', '.join(texts)}]".encode())
        content.update(f"], {json.dumps(self.options, sort_keys=True)}]".encode())
        for table in self.inputs or ():
            content.update(np.asarray(table, dtype="<f8").tobytes())
        return content.hexdigest()[:16]

    def changed(self, **fields: Unpack[Changes]) -> "Fixture":
        # Not model_copy(), which would carry the cached shape and hash along.
        return Fixture.model_validate({name: getattr(self, name) for name in Fixture.model_fields} | fields)

    def with_features(self, kept: Sequence[int]) -> "Fixture":
        model = self.model.with_tables(**self.model.emission.taking("features", kept).tables)
        sequences: list[Steps] = [
            [[step[d] for d in kept] if isinstance(step, list) else step for step in steps] for steps in self.sequences
        ]
        return self.changed(model=model, sequences=sequences)

    def checked(self) -> "Fixture":
        """One that a user wrote, in the one form that the referee and the workers read. Raises ValueError."""
        if self.invalid:
            try:
                _ = self.shape
            except (LookupError, TypeError, ValueError):
                raise ValueError("even an invalid fixture needs a start, an emission family and its tables.") from None
            return self
        model = Model.checked(self.model.json)
        sequences = checked_sequences(model, self.sequences)
        inputs, options = checked_inputs(model, self.inputs, sequences), checked_options(self.options, model, sequences)
        return self.changed(
            model=model, sequences=sequences, inputs=inputs and [each.tolist() for each in inputs], options=options
        )

    def to_json(self) -> Json:
        return {"id": self.id, "tier": self.tier, **self.model_dump(exclude_defaults=True)}


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    shown = isinstance(problem["input"], str | int | float) and problem["type"] != "extra_forbidden"
    return f"{place or 'the top level'}: {problem['msg'].removeprefix('Value error, ')}" + (
        f", not {problem['input']!r:.60}" if shown else ""
    )
