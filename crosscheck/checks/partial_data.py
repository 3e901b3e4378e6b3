"""The main operations again, on data with gaps and with states that are known."""

from crosscheck.checks.check import Check, plain, together, with_option
from crosscheck.checks.likelihood import LOG_LIKELIHOOD
from crosscheck.checks.paths import VITERBI
from crosscheck.checks.tables import POSTERIORS
from crosscheck.checks.training import EM_STEP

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
