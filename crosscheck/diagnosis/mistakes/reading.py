"""Mistakes in reading the model."""

import copy
import math

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import FORWARD, GAUSSIANS, PLAIN, SCORES, Mistake, each
from crosscheck.judging.conventions import TRANSITION_FIRST
from crosscheck.referee.rules import Rules
from crosscheck.spec.families import CATEGORICAL, FAMILIES, LOGNORMAL, POISSON, REGRESSION
from crosscheck.spec.operations import Operation
from crosscheck.targets.worker.model import AdapterModel


class TransposedTransition(Mistake):
    """The matrix is indexed [to][from], everywhere or in one pass. A symmetric matrix hides this."""

    id = "transposed-transition"
    title = "the transition matrix is read transposed"
    fix = "Index it transition[previous][next]: each row is a 'from' state, and sums to 1."
    variants = each("transposed_in", ("forward", "backward", "pairs"), ("forward",), ("backward",), ("pairs",))
    transposed_in: tuple[str, ...]

    def log_transition(self, use: str) -> np.ndarray:
        moves = super().log_transition(use)
        return moves.T if use in self.transposed_in else moves


class TransposedEmission(Mistake):
    """The table is indexed [symbol][state]. Unless there are as many states as symbols, this tends to raise."""

    id = "transposed-emission"
    title = "the emission table is read transposed"
    fix = "Index it probs[state][symbol]."
    families = (CATEGORICAL,)
    variants = each("by_loop", True, False)
    by_loop: bool

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        rows = self.log(self.model.emission.probs)[sequence]
        if not self.by_loop and rows.shape[1] not in (1, self.states):
            raise ValueError("shapes do not match")
        return rows[:, np.arange(self.states)] if self.by_loop else np.broadcast_to(rows, (len(rows), self.states))


class TransitionFirst(Mistake):
    """The start probabilities are treated as those of a step before the data."""

    id = "transition-before-first-observation"
    title = "a transition is applied before the first observation"
    fix = (
        "The first step is start[j] * density[0][j], with no transition. If your model means to begin with a silent "
        f'step, declare CONVENTIONS = ["{TRANSITION_FIRST}"].'
    )
    moves_first = True


class StartIgnored(Mistake):
    """The answers are those of a model in which every state is as likely a start as any other."""

    id = "start-ignored"
    title = "the start probabilities are ignored"
    fix = "Multiply the first step by start[j]."
    variants = each("flat_start_sums_to_one", False, True)
    flat_start_sums_to_one: bool

    def log_start(self) -> np.ndarray:
        return np.full(self.states, -math.log(self.states) if self.flat_start_sums_to_one else 0.0)


class EndIgnored(Mistake):
    """The last step is not weighted by the chance of stopping there."""

    id = "end-ignored"
    title = "the end probabilities are ignored"
    fix = "Multiply the last forward column by end[j], and begin the backward pass from end."

    def log_end(self) -> np.ndarray:
        return np.zeros(self.states)


class FirstObservationIgnored(Mistake):
    """The first column holds the start probabilities alone."""

    id = "first-observation-ignored"
    title = "the first observation is ignored"
    fix = "The first step is start[j] * density[0][j]."
    operations = (*FORWARD, Operation.VITERBI)

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        densities = super().log_densities(sequence)
        return np.vstack([np.zeros_like(densities[0]), densities[1:]])


class TwoStates(Mistake):
    """Only states 0 and 1 are ever considered."""

    id = "two-states-hard-coded"
    title = "the number of states is fixed at two"
    fix = 'Loop over len(start) states. If two is the intended limit, declare LIMITS = {"max_states": 2}.'

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        if self.states < 2:
            raise IndexError("there is no state 1")
        return np.where(np.arange(self.states) < 2, super().log_densities(sequence), -np.inf)


class DeviationForVariance(Mistake):
    """A variance is used where a standard deviation belongs, or the reverse. Unit variances hide this."""

    id = "variance-and-deviation-confused"
    title = "variance and standard deviation are confused"
    fix = "`covariances` holds variances. scipy's norm and torch's Normal take their square roots."
    families = (*GAUSSIANS, REGRESSION)
    variants = [
        {"power_in": power_in, "power_out": power_out, "confused_kinds": kinds}
        for kinds in (("spherical", "diag"), ("spherical", "diag", "full", "tied"), ("diag",))
        for power_in, power_out in ((2, 1), (0.5, 1), (1, 0.5), (0.5, 2), (2, 0.5))
    ]
    power_in: float
    power_out: float
    confused_kinds: tuple[str, ...]

    def __init__(self, model: AdapterModel) -> None:
        self.confused = getattr(model.emission, "covariance_type", None) in self.confused_kinds
        super().__init__(model)

    def _as_read(self) -> AdapterModel:
        model = copy.deepcopy(self.model)
        if self.confused:
            model.emission.covariances = model.emission.covariances**self.power_in
        return model

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        return (
            self._as_read().log_densities(sequence, self.inputs) if self.confused else super().log_densities(sequence)
        )

    def new_emission(
        self, sequences: list[np.ndarray], occupancies: list[np.ndarray], rules: Rules = PLAIN
    ) -> dict[str, np.ndarray]:
        given, self.model = self.model, self._as_read()
        new = super().new_emission(sequences, occupancies, rules)
        self.model = given
        return {**new, "covariances": new["covariances"] ** self.power_out} if self.confused else new


class CorrelationIgnored(Mistake):
    """A full covariance matrix is used as if it were diagonal."""

    id = "correlation-ignored"
    title = "the covariances between features are ignored"
    fix = 'Use the whole matrix, or declare COVARIANCE_TYPES = ["spherical", "diag"].'
    families = (*GAUSSIANS, REGRESSION)

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        if getattr(self.model.emission, "covariance_type", None) not in ("full", "tied"):
            return super().log_densities(sequence)
        model = copy.deepcopy(self.model)
        model.emission.covariances = model.emission.covariances * np.eye(sequence.shape[1])
        return model.log_densities(sequence, self.inputs)


class ConstantMissing(Mistake):
    """A factor that is the same in every state is left out. Paths and posteriors do not show it."""

    id = "density-constant-missing"
    title = "the density's normalising constant is incomplete"
    fix = "A Gaussian has a factor of (2 pi) ** (-D / 2), with D the number of features; a Poisson divides by x!."
    operations = (*SCORES, Operation.LOG_ALPHA, Operation.LOG_BETA, Operation.VITERBI)
    families = (*GAUSSIANS, POISSON)
    variants = each("constants_kept", 0, 1)
    constants_kept: int

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        densities, family = super().log_densities(sequence), FAMILIES[self.model.emission.family]
        if family is POISSON:
            return densities + np.vectorize(math.lgamma)(sequence + 1).sum(axis=1, keepdims=True)
        if family in GAUSSIANS:
            return densities + (sequence.shape[1] - self.constants_kept) / 2 * math.log(2 * math.pi)
        return densities


class JacobianMissing(Mistake):
    """The Gaussian density of log x is not the density of x. Paths and posteriors do not show it."""

    id = "jacobian-missing"
    title = "the lognormal density lacks its factor 1 / x"
    fix = "Subtract log x from each feature's log density."
    operations = ConstantMissing.operations
    families = (LOGNORMAL,)

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        return super().log_densities(sequence) + np.log(sequence).sum(axis=1, keepdims=True)
