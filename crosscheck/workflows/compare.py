"""One call from Python: do the libraries agree on this model and this data, and who is right?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from crosscheck.execution.record import YOURS
from crosscheck.files.writing import write_files
from crosscheck.fixtures.load import fixtures_json
from crosscheck.spec.fixture import Fixture
from crosscheck.targets.registry import not_installed, select_targets
from crosscheck.user_data.model import is_object
from crosscheck.user_data.pipelines import as_remembered, data_type, through_pipeline
from crosscheck.workflows.outcome import Outcome
from crosscheck.workflows.own_data import own_fixture, own_id, own_suite
from crosscheck.workflows.run import TIME_BUDGET, run_suite
from crosscheck.workflows.yours import add_yours


@dataclass(frozen=True, repr=False)
class Comparison(Outcome):
    fixture: Fixture

    @property
    def log_likelihoods(self) -> dict[str, float | None]:
        """The total over all sequences: "exact", "yours", then each other target's. None where a target gave none."""
        return {
            name: None if value is None else float(value)
            for found in self.run.plots.likelihoods
            for name, value in {"exact": found.exact, **found.answers}.items()
        }

    def save_fixture(self, path: str | Path) -> None:
        """Write the model and the data as JSON, for `--fixtures PATH`."""
        write_files({Path(path): fixtures_json([self.fixture.changed(id=own_id(path))])})


def compare(
    model: object,
    data: object,
    *,
    lengths: Sequence[int] | None = None,
    columns: str | Iterable[str] = (),
    inputs: object = None,
    normalize: bool = False,
    targets: str | Iterable[str] = (),
    checks: str | Iterable[str] = (),
    python: str | Path | None = None,
    timeout: float | None = None,
) -> Comparison:
    """Run the libraries on your model and data, and judge each against the exact answers.

    `model` is a fitted hmmlearn, pomegranate or ownimpl model, a Pipeline that ends in one, dynamax's parameters, a
    model's JSON, or a file of that. An object is judged too, as the target "yours", and is left unchanged. `data` is
    an array or a data frame, a list of either, or a file; `lengths` cuts one array into sequences, as in hmmlearn.
    `inputs` names some of the data's columns, or is a table with a row for each step, or one for each sequence.
    """
    model, data = through_pipeline(model, data)
    if not (columns := _names(columns)) and inputs is None:
        data, columns, inputs = as_remembered(model, data)
    fixture = own_fixture(model, data, columns, normalize, lengths, data_type(data), inputs)
    suite = own_suite(fixture, _names(checks), (model, data))
    others = [name for name in _names(targets) if name != YOURS or not is_object(model)]
    chosen = select_targets(others, python, own_data=True) if others or not _names(targets) else []
    run = run_suite(chosen, suite, timeout=timeout, not_installed={} if _names(targets) else not_installed(python))
    if is_object(model):
        asked = [check.id for check in suite.checks]
        add_yours(run, model, suite.cases[0], data_type(data, fixture.features), asked, timeout or TIME_BUDGET)
    return Comparison(run, suite.fixtures[0])


def _names(given: str | Iterable[object]) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]
