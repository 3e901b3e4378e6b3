"""The adapter that was inferred, as a file for the user to edit."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crosscheck.binding.outputs import Output
from crosscheck.binding.plans import Plan
from crosscheck.binding.probes import check_of
from crosscheck.execution.record import CODE_PATH
from crosscheck.judging.conventions import TRANSITION_FIRST
from crosscheck.spec.operations import Operation
from crosscheck.spec.paths import CHAIN
from crosscheck.spec.tables import Dtype

HELPERS = ("as_array", "keyed", "keyed_by_pairs", "load_definitions", "log")
OPENING = """\"\"\"An adapter that crosscheck inferred.

If it calls your code wrongly, edit it, and validate it in your file's place.
`crosscheck validate --template` writes one that explains what `model` and `sequence` hold.
\"\"\"
"""


@dataclass(frozen=True)
class Choice:
    """The routine that answers an operation for one family."""

    plan: Plan
    output: Output
    is_confirmed: bool
    takes_several: bool  # sequences, in training
    runs_steps: bool  # as many as it is told to

    @property
    def operations(self) -> list[Operation]:
        return [self.output.operation, *[Operation.FIT] * self.runs_steps]

    @property
    def checks(self) -> list[str]:
        return [*map(check_of, self.operations)]


def adapter_source(choices: Sequence[Choice], dtype: Dtype = "float64", is_for_probing: bool = False) -> str:
    operations = {name: own for name in Operation if (own := [each for each in choices if name in each.operations])}
    functions = "".join(f"\n\n{_function(operation, own)}\n" for operation, own in operations.items())
    body = "\n".join(
        [f"code = load_definitions(Path(__file__).parent / {CODE_PATH})", "", *_constants(operations, dtype), functions]
    )

    def uses(name: str) -> bool:
        return is_for_probing or bool(re.search(rf"(?<![\w.]){name}[(.]", body))

    standard = [
        *["import math"] * uses("math"),
        "from pathlib import Path",
        *["from types import SimpleNamespace"] * uses("SimpleNamespace"),
    ]
    packages = [
        *["import numpy as np"] * uses("np"),
        *sorted({each.plan.form.style.imports for each in choices} - {""}),
    ]
    packages.append(f"from crosscheck.plain_code import {', '.join(filter(uses, HELPERS))}")
    return "\n".join([OPENING, *standard, "", *packages, "", body])


def _constants(operations: dict[Operation, list[Choice]], dtype: Dtype) -> Iterator[str]:
    plans = [choice.plan for own in operations.values() for choice in own]
    families = list(dict.fromkeys(plan.variant.family.name for plan in plans)) or ["categorical"]
    kinds = list(dict.fromkeys(filter(None, (plan.variant.covariance_type for plan in plans))))
    limits: dict[str, dict[str, object]] = {}
    for operation, own in operations.items():
        limit: dict[str, object] = {}
        if len(own) < len(families):
            limit["families"] = [each.plan.variant.family.name for each in own]
        if len(kinds) > 1:
            limit["covariance_types"] = [*filter(None, (each.plan.variant.covariance_type for each in own))]
        if any(each.plan.form.shape == "scalar" for each in own):
            limit["max_features"] = 1
        if any(each.plan.is_training and not each.takes_several for each in own):
            limit["max_sequences"] = 1
        limits |= {operation.value: limit} if limit else {}
    if len(limits) == len(operations) > 0 and all("max_features" in limit for limit in limits.values()):
        rest = {
            name: {key: value for key, value in limit.items() if key != "max_features"}
            for name, limit in limits.items()
        }
        limits = {"max_features": 1, **{name: limit for name, limit in rest.items() if limit}}  # type: ignore[dict-item]
    conventions = [TRANSITION_FIRST] * any(plan.form.moves_first for plan in plans)
    declared = {"FAMILIES": families, "COVARIANCE_TYPES": kinds, "LIMITS": limits, "CONVENTIONS": conventions}
    for name, value in (declared | {"DTYPE": dtype * (dtype != "float64")}).items():
        yield from [f"{name} = {value!r}".replace("'", '"')] * bool(value)


def _function(operation: Operation, choices: Sequence[Choice]) -> str:
    *others, last = choices
    blocks = [
        f'if model.emission.family == "{each.plan.variant.family}":\n{textwrap.indent(_body(operation, each), "    ")}'
        for each in others
    ]
    body = "\n".join([*blocks, _body(operation, last)])
    return f"def {operation}({', '.join(('model', *operation.arguments))}):\n{textwrap.indent(body, '    ')}"


def _body(operation: Operation, choice: Choice) -> str:
    lines, pieces = choice.plan.statements("steps" if operation is Operation.FIT else "1"), choice.output.pieces
    if not choice.plan.is_training:
        return "\n".join([*lines, f"return {', '.join(piece.expression for piece in pieces)}"])
    lines += [
        f"model.{'' if piece.name in CHAIN else 'emission.'}{piece.name} = {piece.expression}" for piece in pieces
    ]
    return "\n".join([*lines, "return model"])
