"""Test vectors: each fixture with its exact answers and tolerances, as plain JSON for any language."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, JsonValue

from crosscheck.checks.behaviour.calls import Refused
from crosscheck.checks.check import BehaviourQuestion, Question
from crosscheck.errors import CannotRun
from crosscheck.execution.schedule import Progress, silent
from crosscheck.files.folder import OutputFolder, rescuing
from crosscheck.files.writing import safe_name
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.objective import Climbed
from crosscheck.judging.parts import Numbers, Part
from crosscheck.judging.parts import Path as PathPart
from crosscheck.referee import Undecided
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.operations import OPERATIONS
from crosscheck.spec.tables import Dtype, Json
from crosscheck.targets.protocol import Declaration
from crosscheck.targets.worker.wire import PROTOCOL, encode
from crosscheck.workflows.run import Suite

NumberOrTable = float | Literal["inf", "-inf"] | list[JsonValue]
DTYPES: tuple[Dtype, ...] = ("float64", "float32")


class Expected(BaseModel):
    kind: Literal["numbers", "path", "decoding", "maximiser"] = Field(
        description="numbers: each entry must equal `value` or lie within the tolerance of it. "
        "path: the log probability of your path must lie within the tolerance of this path's. "
        "decoding: at each step, the posterior of your state must lie within the tolerance of this state's. "
        "maximiser: an M-step with no closed form that is solved to the end comes this near, where its maximum is "
        "finite and single; logits are compared as differences within a row. A partial step need not."
    )
    value: NumberOrTable
    tolerance: dict[Dtype, NumberOrTable] = Field(
        description='Absolute: one number, or one for each entry. "inf" marks an entry with no single right value. '
        "A dtype is absent where the problem is too ill-conditioned for it."
    )
    slack: dict[Dtype, float] = Field(
        default={},
        description="Where rounding can pile up over many steps, the tolerance is this many times the usual one. "
        "An answer that needs the slack is not shown to be wrong, nor to be right.",
    )


class Vector(BaseModel):
    check: str
    operation: str
    sequence: int | None = Field(default=None, description="Which of the fixture's sequences; all of them when absent")
    arguments: Json = Field(
        default={},
        description="Those that follow the model and the sequences, and any options, such as the inputs. "
        "A batch_ operation takes `batch`, which is the sequences with their padding, and `lengths`.",
    )
    raises: Literal["never", "may", "must"] = "never"
    expected: dict[str, Expected] = {}


class VectorFile(BaseModel):
    """Numbers that are not finite are the strings "inf", "-inf" and "nan"."""

    format: Literal[1]
    fixture: Fixture
    vectors: list[Vector]


class Exported(NamedTuple):
    written: int  # fixtures
    unanswered: list[str]  # those to which a check applies, and which have no stored answer


def export_vectors(suite: Suite, out: Path, progress: Progress = silent) -> Exported:
    """A rung's vectors take many megabytes, so only those are written that a pattern asks for."""
    fixtures = [*suite.fixtures, *(rung.build() for rung in suite.rungs if suite.selection.fixtures)]
    names = [_file_name(fixture, number) for number, fixture in enumerate(fixtures)]
    folder, files = OutputFolder(out, ["schema.json", *names]), {}
    folder.check()
    unanswered = []
    for done, (name, fixture) in enumerate(zip(names, fixtures, strict=True)):
        progress("Working out the answers", done, len(fixtures))
        if vectors := _vectors(Case(fixture), suite):
            content = VectorFile(format=1, fixture=fixture, vectors=vectors).model_dump(exclude_defaults=True)
            files[name] = json.dumps({**content, "fixture": fixture.to_json()})
        elif any(check.applies_to(fixture) for check in suite.checks):
            unanswered.append(fixture.id)
    if not (count := len(files)):
        raise CannotRun(f"Nothing to export: no exact answer in this selection ({suite.selection.describe()}).")
    files["schema.json"] = json.dumps(VectorFile.model_json_schema(), indent=1)
    with rescuing(files, out):
        folder.save(files)
    return Exported(count, unanswered)


def _file_name(fixture: Fixture, number: int) -> str:
    is_safe = safe_name(fixture.id) == fixture.id.replace(".", "-")
    return f"vectors/{fixture.id if is_safe else f'{safe_name(fixture.id)}-{number}'}.json"


def _vectors(case: Case, suite: Suite) -> list[Vector]:
    everything = Declaration(protocol=PROTOCOL, operations={name: [] for name in OPERATIONS if name != "likelihood"})
    asked = (
        _vector(case.fixture, check.id, question)
        for check in suite.checks
        if check.applies_to(case.fixture)
        for question in check.ask(case, everything)
    )
    return [vector for vector in asked if vector]


def _vector(fixture: Fixture, check: str, question: Question) -> Vector | None:
    """None for a question that no stored answer can settle, such as a sampler's."""
    call = question.call
    index = next(
        (n for n, sequence in enumerate(fixture.sequences) if sequence is call.arguments.get("sequence")), None
    )
    arguments = {name: value for name, value in call.arguments.items() if name not in ("sequence", "sequences")}
    vector = Vector(check=check, operation=call.operation.value, sequence=index, arguments=arguments | call.keywords)
    if isinstance(question, BehaviourQuestion):
        return vector.model_copy(update={"raises": "must"}) if isinstance(question, Refused) else None
    for dtype in DTYPES:
        try:
            expectation = question.expectation(dtype)
        except (NoRightAnswer, Undecided):
            break
        vector.raises = "may" if expectation.may_raise and dtype == "float64" else vector.raises
        for name, part in expectation.parts.items():
            if isinstance(part, Numbers | PathPart) and not (
                np.isnan(part.right).any() or np.isnan(part.allowed).any()
            ):
                expected = vector.expected.setdefault(name, _expected(check, part))
                expected.tolerance[dtype] = encode(part.listed_tolerance(part.slack))
                expected.slack |= {dtype: slack} if (slack := round(part.slack, 1)) > 1 else {}
    return vector if vector.expected else None


def _expected(check: str, part: Part) -> Expected:
    if isinstance(part, PathPart):
        path = part.right.astype(int).tolist()
        return Expected(kind="decoding" if check == "posterior_decoding" else "path", value=path, tolerance={})
    is_searched = isinstance(part, Climbed) and not part.ascent.is_exact
    return Expected(kind="maximiser" if is_searched else "numbers", value=encode(np.asarray(part.right)), tolerance={})
