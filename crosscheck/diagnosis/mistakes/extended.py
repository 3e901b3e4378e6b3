"""Mistakes in the models beyond the textbook's: inputs, lags, changing transitions, and the rarer families."""

import copy
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import Mistake, each
from crosscheck.spec.families import NEGATIVE_BINOMIAL, REGRESSION, STUDENT_T, VON_MISES, ZERO_INFLATED
from crosscheck.spec.family import FamilySpec
from crosscheck.targets.worker.densities import is_counted, lags_of, log_densities_of, one_by_one
from crosscheck.targets.worker.model import AdapterModel


def _kind(model: AdapterModel) -> str:
    return getattr(model.transition, "family", "constant")


def _nodes(emission: SimpleNamespace) -> Iterator[SimpleNamespace]:
    yield emission
    for child in getattr(emission, "parts", [emission.base] if hasattr(emission, "base") else []):
        yield from _nodes(child)


class InputsOfAnotherStep(Mistake):
    """The move from step t - 1 to step t is driven by the inputs of t - 1, as some libraries define it."""

    id = "inputs-of-previous-step"
    title = "a transition reads the inputs of the step that it leaves"
    fix = "The move into step t uses inputs[t]. If your code means the other, pass it np.roll(inputs, -1, axis=0)."

    @classmethod
    def acts_on(cls, model: AdapterModel, **variant: Any) -> bool:
        return _kind(model) == "logistic"

    def matrices(self, steps: int) -> np.ndarray:
        return self.model.matrices(
            np.empty(steps + lags_of(self.model.emission)), np.roll(np.asarray(self.inputs), 1, axis=0)
        )


class SoftmaxOverColumns(Mistake):
    """The logits are normalised over the state that is left, so the rows do not sum to 1."""

    id = "softmax-over-columns"
    title = "the softmax runs over the wrong axis"
    fix = "Normalise each row of intercepts + weights @ inputs[t]: the last axis is the next state."

    @classmethod
    def acts_on(cls, model: AdapterModel, **variant: Any) -> bool:
        return _kind(model) == "logistic"

    def matrices(self, steps: int) -> np.ndarray:
        given, self.model = self.model, copy.deepcopy(self.model)
        moves = self.model.transition
        moves.intercepts, moves.weights = moves.intercepts.T, moves.weights.swapaxes(0, 1)
        found, self.model = super().matrices(steps).swapaxes(1, 2), given
        return found


class PhaseShifted(Mistake):
    """The matrices take their turns one step early or late."""

    id = "phase-shifted"
    title = "the periodic matrices are out of phase"
    fix = "The move into step t uses matrices[(t - 1) % P], so the first move uses matrices[0]."
    variants = each("phase", 1, -1)
    phase: int

    @classmethod
    def acts_on(cls, model: AdapterModel, **variant: Any) -> bool:
        return _kind(model) == "periodic"

    def matrices(self, steps: int) -> np.ndarray:
        matrices = self.model.transition.matrices
        return matrices[(np.arange(steps - 1) + lags_of(self.model.emission) + self.phase) % len(matrices)]


class Misread(Mistake):
    """One parameter is taken for something else, wherever in the model its family stands."""

    of: ClassVar[FamilySpec]
    parameter: ClassVar[str]

    @classmethod
    def acts_on(cls, model: AdapterModel, **variant: Any) -> bool:
        return any(node.family == cls.of.name and hasattr(node, cls.parameter) for node in _nodes(model.emission))

    def __init__(self, model: AdapterModel) -> None:
        model = copy.deepcopy(model)
        for kind in (base for base in type(self).__mro__ if "parameter" in vars(base)):
            for node in _nodes(model.emission):
                if issubclass(kind, Misread) and node.family == kind.of.name and hasattr(node, kind.parameter):
                    setattr(node, kind.parameter, getattr(self, kind.id)(getattr(node, kind.parameter)))
        super().__init__(model)


def _read_as(name: str, *ways: Callable[[np.ndarray], np.ndarray]) -> list[dict[str, object]]:
    return [{name: staticmethod(way)} for way in ways]


class LagsReversed(Misread):
    """The first table of lag weights meets the oldest step. With one lag this cannot show."""

    id = "lags-reversed"
    title = "the lags are in the wrong order"
    fix = "lag_weights[k][l] multiplies x[t - 1 - l], so the first is for the step just before."
    of, parameter, variants = REGRESSION, "lag_weights", _read_as(id, lambda table: table[:, ::-1])


class LagWeightsTransposed(Misread):
    """Each table is indexed [earlier feature][feature]. With one feature this cannot show."""

    id = "lag-weights-transposed"
    title = "the lag weights are read transposed"
    fix = "The mean has lag_weights[k][l] @ x[t - 1 - l], and not x[t - 1 - l] @ lag_weights[k][l]."
    of, parameter, variants = REGRESSION, "lag_weights", _read_as(id, lambda table: table.swapaxes(2, 3))


class ScaleForVariance(Misread):
    """The scale is used where its square belongs, or the reverse. Scales of 1 hide this."""

    id = "scale-and-square-confused"
    title = "a Student t's scale and its square are confused"
    fix = "Divide x - location by the scale itself, as scipy.stats.t does."
    of, parameter, variants = STUDENT_T, "scales", _read_as(id, np.sqrt, np.square)


class SizeForDispersion(Misread):
    """The size is used as the dispersion, which is its inverse."""

    id = "size-and-dispersion-confused"
    title = "a negative binomial's size is inverted"
    fix = "The variance is mean + mean ** 2 / size. scipy's nbinom takes n = size and p = size / (size + mean)."
    of, parameter, variants = NEGATIVE_BINOMIAL, "sizes", _read_as(id, np.reciprocal)


class ConcentrationInverted(Misread):
    """The concentration is used as a variance, which is about its inverse."""

    id = "concentration-inverted"
    title = "a von Mises concentration is inverted"
    fix = "The log density is concentration * cos(x - direction) - log(2 pi I0(concentration))."
    of, parameter, variants = VON_MISES, "concentrations", _read_as(id, np.reciprocal)


class ZerosMiscounted(Mistake):
    """A 0 of a count can come from either source, and a 0 of a continuous amount only from the extra zeros."""

    id = "zeros-miscounted"
    title = "the probability of a 0 is wrong"
    fix = "For counts, P(0) = zero_prob + (1 - zero_prob) * base(0), and any other value has (1 - zero_prob) * base(x)."
    families = (ZERO_INFLATED,)
    variants = [{"own_zeros": own, "others_share": share} for own, share in ((0, 1), (1, 0), (0, 0), (2, 1))]
    own_zeros: int  # 0: the base's zeros are left out; 2: they are added without their factor
    others_share: int

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        emission, total = self.model.emission, np.zeros((len(sequence), self.states))
        for d, (base, extra) in enumerate(zip(one_by_one(emission.base), emission.zero_probs.T, strict=True)):
            own, rest = log_densities_of(base, sequence[:, d, None], self.inputs), np.log1p(-extra)
            of_base = own + rest * (self.own_zeros == 1) if self.own_zeros and is_counted(base) else -np.inf
            total += np.where(
                sequence[:, d, None] == 0, np.logaddexp(np.log(extra), of_base), own + rest * self.others_share
            )
        return total
