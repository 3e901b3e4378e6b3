"""Extended Baum-Welch: maximum mutual information between sequences and their classes."""

from collections.abc import Iterable, Sequence

import numpy as np

from ownimpl.arrays import Bools, Floats
from ownimpl.core import validation
from ownimpl.core.batch import Batch, Sequences, as_batch
from ownimpl.core.errors import UnsupportedError
from ownimpl.core.probability import exact_sum
from ownimpl.core.results import Fit
from ownimpl.emissions.base import Emission
from ownimpl.emissions.categorical import Categorical
from ownimpl.emissions.gaussian import Gaussian
from ownimpl.extensions.classifier import SequenceClassifier
from ownimpl.fast.batched import expected_counts
from ownimpl.model import HMM
from ownimpl.training.loop import Assessment, iterate
from ownimpl.transitions.base import exits
from ownimpl.transitions.process import Process

_MOST_DOUBLINGS = 60


class _TooLittleDamping(ValueError):
    pass


class _Contrast:
    """One model's numerator statistics less its denominator statistics.

    On a sequence of its own class the two nearly cancel, so the weights are subtracted instead of the counts.
    """

    def __init__(self, model: HMM, batch: Batch, log_posteriors: Floats, own: Bools) -> None:
        self.model, evidence = model, model.evidence(batch)
        self.gain, _ = expected_counts(model.process, evidence, np.where(own, -np.expm1(log_posteriors), 0.0))
        self.loss, _ = expected_counts(model.process, evidence, np.where(own, 0.0, np.exp(log_posteriors)))

    @property
    def mass(self) -> float:
        return float(sum(counts.start.sum() + counts.moves.sum() for counts in (self.gain, self.loss)))

    def updated(self, damping: float) -> HMM:
        old, model = self.model.process, self.model
        start = _rows("start", self.gain.start - self.loss.start, old.start, damping)
        gain, loss = (exits(each.moves[0], None if old.end is None else each.end) for each in (self.gain, self.loss))
        rows = _rows("transition", gain - loss, exits(model.transition, old.end), damping)
        process = Process.checked(start, *old.transitions.placed({"transition": rows}))
        return model.with_parameters(process, self._emission(damping))

    def _emission(self, damping: float) -> Emission:
        old = self.model.emission
        if isinstance(old, Categorical):
            return old.replace(probs=_rows("probs", self.gain.emission - self.loss.emission, old.probs, damping))
        assert isinstance(old, Gaussian)
        gain, loss = self.gain.emission.about(old.means), self.loss.emission.about(old.means)
        mass = gain.mass - loss.mass + damping
        _require("an occupancy", mass > 0, damping)
        shift = (gain.first - loss.first) / mass
        variances = (gain.second - loss.second + damping * old.covariances) / mass - shift**2
        _require("a variance", variances > 0, damping)
        return old.replace(means=old.means + shift, covariances=variances)


def _rows(name: str, contrast: Floats, old: Floats, damping: float) -> Floats:
    counts = contrast + damping * old
    totals = counts.sum(axis=-1, keepdims=True)
    _require(f"an entry of {name}", (counts >= 0) & (totals > 0), damping)
    return np.asarray(counts / totals)


def _require(what: str, valid: Bools, damping: float) -> None:
    if not valid.all():
        raise _TooLittleDamping(
            f"damping is {damping:g}, too small: {what} at {np.argwhere(~valid)[0].tolist()} would not be positive. "
            "Raise it, or pass damping=None to have it chosen."
        )


class _Task:
    """Labelled sequences, checked once."""

    def __init__(
        self, models: Sequence[HMM], sequences: Sequences, labels: Iterable[int], damping: float | None
    ) -> None:
        classifier, self.batch = SequenceClassifier(models), as_batch(sequences)
        self.labels = classifier.names.indices(labels, "labels")
        if len(self.labels) != len(self.batch):
            raise ValueError(f"labels has {len(self.labels)} entries, but there are {len(self.batch)} sequences.")
        self.damping = None if damping is None else validation.amount("damping", damping)
        for index, model in enumerate(classifier.models):
            emission = model.emission
            if not model.process.constant:
                raise UnsupportedError(
                    f"discriminative training is not supported for model {index}: its transitions change."
                )
            if not (
                isinstance(emission, Categorical)
                or (isinstance(emission, Gaussian) and emission.covariance_type == "diag")
            ):
                raise UnsupportedError(
                    f"discriminative training is not supported for the emission of model {index}: "
                    "it needs a categorical or a diagonal Gaussian one."
                )

    def _own(self, log_posteriors: Floats) -> Floats:
        return log_posteriors[np.arange(len(self.labels)), self.labels]

    def assess(self, models: list[HMM]) -> Assessment[list[HMM]]:
        log_posteriors = SequenceClassifier(models).log_posteriors(self.batch)
        own = self._own(log_posteriors)
        if own.min() == -np.inf:
            raise ValueError(f"sequence {own.argmin()} is impossible under the model of its own class.")
        objective = exact_sum(own.tolist())

        def advance() -> list[HMM]:
            contrasts = [
                _Contrast(model, self.batch, log_posteriors[:, index], self.labels == index)
                for index, model in enumerate(models)
            ]
            if self.damping is None:
                return self._search(contrasts, objective)
            return [contrast.updated(self.damping) for contrast in contrasts]

        return Assessment(objective, advance)

    def _search(self, contrasts: list[_Contrast], objective: float) -> list[HMM]:
        """Double the damping for as long as that helps. At a stationary point the models stay as they are."""
        best, improved = [contrast.model for contrast in contrasts], False
        least = max(contrast.mass for contrast in contrasts) / 1024
        for damping in least * 2.0 ** np.arange(_MOST_DOUBLINGS if least > 1e-200 else 0):
            try:
                # A damping that is only just valid would push a probability to 0, from where it cannot return.
                for contrast in contrasts:
                    contrast.updated(damping / 2)
                trial = [contrast.updated(damping) for contrast in contrasts]
            except _TooLittleDamping:
                continue
            score = exact_sum(self._own(SequenceClassifier(trial).log_posteriors(self.batch)).tolist())
            if score > objective:
                best, objective, improved = trial, score, True
            elif improved:
                break
        return best


def discriminative_step(
    models: Sequence[HMM], sequences: Sequences, labels: Iterable[int], damping: float | None = None
) -> list[HMM]:
    """One step on sum(log P(label | sequence)). `labels` index `models`; `damping=None` makes the objective rise."""
    return _Task(models, sequences, labels, damping).assess(list(models)).advance()


def fit_discriminative(
    models: Sequence[HMM],
    sequences: Sequences,
    labels: Iterable[int],
    max_steps: int = 20,
    tol: float | None = 1e-6,
    damping: float | None = None,
) -> Fit[list[HMM]]:
    """Repeat `discriminative_step`. The history is sum(log P(label | sequence))."""
    task = _Task(models, sequences, labels, damping)
    return iterate(list(models), task.assess, max_steps, tol)
