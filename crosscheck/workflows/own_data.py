"""The user's model and data together: as a fixture, and as the suite that runs on it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from crosscheck.checks import select_checks
from crosscheck.errors import InputError
from crosscheck.execution.record import Selection
from crosscheck.report.text import counted
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.sequences import BadStep, PackedSteps, checked_sequences, joined
from crosscheck.user_data.cells import Vocabulary
from crosscheck.user_data.data import read_data
from crosscheck.user_data.formats import is_file
from crosscheck.user_data.inputs import input_names, inputs_beside
from crosscheck.user_data.limits import SEQUENCES, STATES_BY_STEPS_IN_BALLS, TRANSITIONS_IN_BALLS, check_count
from crosscheck.user_data.model import read_model
from crosscheck.user_data.table import Reading, Request
from crosscheck.workflows.run import Suite

MAIN_CHECKS = ("log_likelihood", "posteriors", "viterbi", "em_step")
SMALL_CHECKS = (*MAIN_CHECKS, "alpha", "beta", "expected_transitions", "posterior_decoding")
ON_REQUEST = (
    "fit",
    "filter",
    "fixed_lag",
    "n_best",
    "information_criteria",
    "pseudo_residuals",
    "arguments",
    "repeatable",
)
COMPILED_CHECKS = (*MAIN_CHECKS, "posterior_decoding", "fit", "information_criteria", "arguments", "repeatable")
# Input beyond any of these is large: it gets the main checks, and each target a fixed time for all of them.
SMALL_STEPS, SMALL_SEQUENCES, SMALL_WORK = 2_000, 100, 200_000
SMALL_MODEL = 100_000  # parameters


def own_fixture(
    model: object,
    data: object,
    columns: Sequence[str] = (),
    normalize: bool = False,
    lengths: Sequence[int] | None = None,
    data_type: str = "",
    inputs: object = None,
) -> Fixture:
    """Its `source` says how the data was read, so that the user can see a misunderstanding."""
    fields, source = read_model(model, normalize, data_type), str(data) if is_file(data) else "data"
    names, unnamed = input_names(inputs, fields), fields.input_count if inputs is None else 0
    request = Request(source, Vocabulary(fields.emission, fields.states), columns, lengths, names, unnamed)
    reading = read_data(data, request)
    request.check_steps(sum(len(sequence) for sequence in reading.sequences if isinstance(sequence, list | np.ndarray)))
    check_count(source, len(reading.sequences), SEQUENCES, "sequences")
    if strays := [item for item in reading.sequences if not isinstance(item, list | np.ndarray)]:
        raise InputError(f"{source}: {strays[0]!r:.60} stands among the sequences, and is not one.")
    try:
        sequences = checked_sequences(fields, _whole_gaps(reading.sequences))
    except ValueError as error:
        # The user knows a value by its line, not by its step.
        if isinstance(error, BadStep) and reading.places:
            raise InputError(f"{source}: {reading.places[error.sequence][error.step]} {error.fault}") from None
        raise InputError(f"{source}: {error}") from None
    tables = inputs_beside(reading, None if names else inputs, fields, source)
    fixture = Fixture(id=own_id(source), model=fields, sequences=sequences, inputs=tables)
    return fixture.changed(source=_description(fixture, reading, normalize), features=list(reading.columns))


def own_id(file: str | Path) -> str:
    """Never a shipped fixture's id, under which a wrong answer could pass as a known finding."""
    return f"own-{Path(file).stem}"


def own_suite(fixture: Fixture, checks: Iterable[str] = (), origins: Iterable[object] = ()) -> Suite:
    """`origins` are what the fixture was made from. Of files, the run keeps the names and not the folders."""
    checks, shape = [*checks], fixture.shape
    if unfit := [check.id for check in select_checks(checks) if checks and check.id not in SMALL_CHECKS + ON_REQUEST]:
        raise InputError(f"{unfit[0]} does not run on your own data. These do: {', '.join(SMALL_CHECKS + ON_REQUEST)}.")
    is_small = shape.steps <= SMALL_STEPS and shape.sequences <= SMALL_SEQUENCES and shape.work <= SMALL_WORK
    is_small &= len(fixture.model.parameter_sizes) <= SMALL_MODEL
    if beyond := [name for name in checks if name not in COMPILED_CHECKS]:
        check_count(f"--check {beyond[0]}", shape.states * shape.steps, STATES_BY_STEPS_IN_BALLS, "states x steps")
        check_count(f"--check {beyond[0]}", shape.work, TRANSITIONS_IN_BALLS, "states x states x steps")
    only = checks or list(SMALL_CHECKS if is_small else MAIN_CHECKS)
    sources = [Path(str(given)).name for given in origins if is_file(given)] or ["your model and data"]
    selection = Selection(checks=checks, sources=sources, own_data=True)
    return Suite([fixture.changed(only=only)], select_checks(only), selection, is_large=not is_small)


def _whole_gaps(sequences: Sequence[list[object] | np.ndarray]) -> list[list[object] | np.ndarray]:
    """A step whose every cell is missing is a missing step."""

    def is_gap(step: object) -> bool:
        return isinstance(step, list) and 0 < step.count(None) == len(step)

    return [[None if is_gap(step) else step for step in s] if isinstance(s, list) else s for s in sequences]


def _description(fixture: Fixture, reading: Reading, normalize: bool) -> str:
    shape = fixture.shape
    missing = int(PackedSteps(joined(fixture.model, fixture.sequences)).is_missing.sum())
    phrases = [f"{counted(shape.steps, 'step')} in {counted(shape.sequences, 'sequence')}", *reading.remarks]
    phrases += [f"with {counted(missing, 'missing value')}"] if missing else []
    moves = "" if fixture.model.kind == "constant" else f" and {fixture.model.kind} transitions"
    rescaled = ", each row of probabilities divided by its sum" if normalize else ""
    return f"{', '.join(phrases)}; {fixture.family} model with {counted(shape.states, 'state')}{moves}{rescaled}"
