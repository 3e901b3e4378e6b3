"""Everything that a target can be asked to do."""

from enum import Enum, StrEnum, auto
from typing import Self


class Returns(Enum):
    SCORE = auto()
    TABLE = auto()  # with a row for each step
    PATH = auto()
    MODEL = auto()
    SAMPLES = auto()
    OTHER = auto()


class Stage(Enum):
    """The last part of the textbook that an operation needs, and so the last in which its fault can lie."""

    MODEL = auto()  # it reads no data
    FORWARD = auto()
    BACKWARD = auto()
    SMOOTHING = auto()  # both passes
    VITERBI = auto()
    TRAINING = auto()


class Operation(StrEnum):
    """Its value is the adapter function's name. `arguments` are those that follow the model."""

    returns: Returns
    stage: Stage
    arguments: tuple[str, ...]

    def __new__(cls, name: str, returns: Returns, stage: Stage, *arguments: str) -> Self:
        operation = str.__new__(cls, name)
        operation._value_, operation.returns, operation.stage, operation.arguments = name, returns, stage, arguments
        return operation

    LOG_LIKELIHOOD = "log_likelihood", Returns.SCORE, Stage.FORWARD, "sequence"
    LIKELIHOOD = "likelihood", Returns.SCORE, Stage.FORWARD, "sequence"
    LOG_ALPHA = "log_alpha", Returns.TABLE, Stage.FORWARD, "sequence"
    LOG_BETA = "log_beta", Returns.TABLE, Stage.BACKWARD, "sequence"
    SCALED_BETA = "scaled_beta", Returns.TABLE, Stage.BACKWARD, "sequence"
    POSTERIORS = "posteriors", Returns.TABLE, Stage.SMOOTHING, "sequence"
    EXPECTED_TRANSITIONS = "expected_transitions", Returns.OTHER, Stage.SMOOTHING, "sequence"
    VITERBI = "viterbi", Returns.PATH, Stage.VITERBI, "sequence"
    POSTERIOR_DECODE = "posterior_decode", Returns.PATH, Stage.SMOOTHING, "sequence"
    EM_STEP = "em_step", Returns.MODEL, Stage.TRAINING, "sequences"
    FIT = "fit", Returns.MODEL, Stage.TRAINING, "sequences", "steps"
    SAMPLE = "sample", Returns.SAMPLES, Stage.MODEL, "length", "count", "seed"
    FILTER = "filter", Returns.TABLE, Stage.FORWARD, "sequence"
    FIXED_LAG = "fixed_lag", Returns.TABLE, Stage.SMOOTHING, "sequence", "lag"
    FORECAST = "forecast", Returns.OTHER, Stage.FORWARD, "sequence", "horizon"
    FORECAST_LOG_DENSITY = "forecast_log_density", Returns.OTHER, Stage.FORWARD, "sequence", "values", "horizon"
    STATIONARY = "stationary", Returns.OTHER, Stage.MODEL
    POSTERIOR_SAMPLE = "posterior_sample", Returns.SAMPLES, Stage.SMOOTHING, "sequence", "count", "seed"
    N_BEST = "n_best", Returns.OTHER, Stage.VITERBI, "sequence", "n"
    SUPERVISED = "supervised", Returns.MODEL, Stage.TRAINING, "sequences", "paths", "pseudocount"
    VITERBI_STEP = "viterbi_step", Returns.MODEL, Stage.TRAINING, "sequences", "pseudocount"
    INFORMATION_CRITERIA = "information_criteria", Returns.OTHER, Stage.FORWARD, "sequences"
    VARIATIONAL_STEP = "variational_step", Returns.OTHER, Stage.TRAINING, "sequences", "prior", "posterior"
    GRADIENT = "gradient", Returns.MODEL, Stage.TRAINING, "sequences"
    STANDARD_ERRORS = "standard_errors", Returns.OTHER, Stage.TRAINING, "sequences"
    PSEUDO_RESIDUALS = "pseudo_residuals", Returns.OTHER, Stage.FORWARD, "sequence"
    ORDINARY_RESIDUALS = "ordinary_residuals", Returns.OTHER, Stage.SMOOTHING, "sequence"
    DISCRIMINATIVE_STEP = (
        "discriminative_step",
        Returns.OTHER,
        Stage.TRAINING,
        "sequences",
        "rivals",
        "labels",
        "damping",
    )
    HIGHER_ORDER = "higher_order", Returns.OTHER, Stage.SMOOTHING, "sequence", "transitions"
    MARKOV_CHAIN = "markov_chain", Returns.SCORE, Stage.MODEL, "path", "transitions"
    DEFAULT_FIT = "default_fit", Returns.OTHER, Stage.TRAINING, "sequences", "seed"
    ROUND_TRIP = "round_trip", Returns.MODEL, Stage.MODEL
    BATCH_LOG_LIKELIHOOD = "batch_log_likelihood", Returns.OTHER, Stage.FORWARD, "batch", "lengths"
    BATCH_POSTERIORS = "batch_posteriors", Returns.OTHER, Stage.SMOOTHING, "batch", "lengths"
    BATCH_VITERBI = "batch_viterbi", Returns.OTHER, Stage.VITERBI, "batch", "lengths"
    BATCH_EM_STEP = "batch_em_step", Returns.MODEL, Stage.TRAINING, "batch", "lengths"


OPERATIONS = {operation.value: operation for operation in Operation}


def operations_with(*traits: Returns | Stage) -> tuple[Operation, ...]:
    return tuple(operation for operation in Operation if operation.returns in traits or operation.stage in traits)
