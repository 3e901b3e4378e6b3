from typing import Any

from crosscheck.checks.case import Case
from crosscheck.checks.check import Check, whole_fixture, with_option
from crosscheck.checks.expectation import Expectation, Malformed
from crosscheck.checks.parameters import expect_model
from crosscheck.referee import Problem
from crosscheck.referee.discriminative import discriminative_step
from crosscheck.referee.model import ExactModel
from crosscheck.targets.protocol import Call

INPUTS = ("rivals", "labels", "damping")


def _expect_step(case: Case, dtype: str) -> Expectation:
    def step(problem: Problem) -> Any:
        return tuple(discriminative_step([problem.under(ExactModel.of(model)) for model in models], labels, damping))

    def read(value: Any) -> dict[str, Any]:
        if not isinstance(value, list) or len(value) != len(models):
            raise Malformed(f"expected a list of {len(models)} models, not {value!r:.80}")
        return _by_class([expectation.read(model) for expectation, model in zip(classes, value, strict=True)])

    rivals, labels, damping = (case.fixture.options[name] for name in INPUTS)
    models = [case.fixture.model, *rivals]
    updates = zip(models, case.referee.ask(step), strict=True)
    classes = [expect_model(model, estimates, case.tolerance(dtype)) for model, estimates in updates]
    return Expectation(_by_class([expectation.parts for expectation in classes]), read)


def _by_class(classes: list[dict[str, Any]]) -> dict[str, Any]:
    return {f"class {c} {name}": item for c, items in enumerate(classes) for name, item in items.items()}


DISCRIMINATIVE = Check(
    "discriminative",
    "One step of Extended Baum-Welch",
    whole_fixture(
        lambda f: Call.of("discriminative_step", f.model, f.sequences, *(f.options[name] for name in INPUTS)),
        _expect_step,
    ),
    with_option("rivals"),
)
