"""The main operations again, on other forms of input: a padded batch, missing values, and known states."""

from collections.abc import Callable
from functools import partial

from crosscheck.checks.check import Check, Question, on_request, plain, together, with_option
from crosscheck.checks.decoding import VITERBI, expect_viterbi
from crosscheck.checks.inference.likelihood import LOG_LIKELIHOOD, expect_log_likelihood
from crosscheck.checks.inference.tables import POSTERIORS, expect_posteriors
from crosscheck.checks.training.baum_welch import EM_STEP, ask_em_step
from crosscheck.judging.case import Case
from crosscheck.judging.expectation import Expectation, Malformed
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Dtype, Json
from crosscheck.targets.protocol import Call, Declaration

EACH = {
    Operation.BATCH_LOG_LIKELIHOOD: expect_log_likelihood,
    Operation.BATCH_POSTERIORS: expect_posteriors,
    Operation.BATCH_VITERBI: expect_viterbi,
}


def _ask(case: Case, declaration: Declaration) -> list[Question]:
    fixture = case.fixture
    if fixture.inputs or fixture.model.lags:
        return []  # there is no one way to pad those
    lengths = [len(sequence) for sequence in fixture.sequences]
    # The padding is valid data, so that code which reads it gives a wrong answer and not an error.
    batch = [[*steps, *[fixture.sequences[0][0]] * (max(lengths) - len(steps))] for steps in fixture.sequences]
    (step,) = ask_em_step(case, declaration)
    expectations = {name: partial(_expect_each, case, expect) for name, expect in EACH.items()}
    return [
        Question(Call.of(operation, fixture.model, batch, lengths), expect)
        for operation, expect in (expectations | {Operation.BATCH_EM_STEP: step.expectation}).items()
    ]


def _expect_each(case: Case, expect: Callable[[Case, int, Dtype], Expectation], dtype: Dtype) -> Expectation:
    """One answer a sequence. Whatever an answer holds for the padding is passed over."""

    def read(value: object) -> Json:
        if not isinstance(value, list) or len(value) != len(each):
            raise Malformed(f"expected an answer for each of the {len(each)} sequences, not {value!r:.80}")
        return {
            f"{name} of sequence {n}": item[: len(sequences[n])] if isinstance(item, list) else item
            for n, (expectation, answer) in enumerate(zip(each, value, strict=True))
            for name, item in expectation.read(answer).items()
        }

    sequences = case.fixture.sequences
    each = [expect(case, index, dtype) for index in range(len(sequences))]
    parts = {f"{name} of sequence {n}": part for n, one in enumerate(each) for name, part in one.parts.items()}
    return Expectation(parts, read)


PADDED_BATCH = Check("padded_batch", "Likelihood, posteriors, Viterbi and a step on a padded batch", _ask, on_request)


ask_main_operations = together(LOG_LIKELIHOOD.ask, POSTERIORS.ask, VITERBI.ask, EM_STEP.ask)

MISSING_DATA = Check(
    "missing_data",
    "Likelihood, posteriors, Viterbi and a step with values missing",
    ask_main_operations,
    lambda fixture: fixture.shape.has_missing and plain(fixture),
)
KNOWN_STATES = Check(
    "known_states",
    "Likelihood, posteriors, Viterbi and a step with some states known",
    ask_main_operations,
    with_option("known_states"),
)
