"""What is timed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from crosscheck.execution.record import Workload
from crosscheck.fixtures.generators.extensions import Extension, Logistic, Slopes
from crosscheck.fixtures.generators.random_models import Dice, Inputs
from crosscheck.spec.families import CATEGORICAL, GAUSSIAN, GAUSSIAN_MIXTURE
from crosscheck.spec.family import CovarianceType, FamilySpec
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation

TIMED = (Operation.LOG_LIKELIHOOD, Operation.VITERBI, Operation.POSTERIORS, Operation.EM_STEP)
WIDTHS = {CATEGORICAL: 16, GAUSSIAN: 4, GAUSSIAN_MIXTURE: 4}
# States, sequences and steps.
GRID = [(4, 1, 200_000), (4, 1000, 200), (16, 500, 200), (64, 100, 200), (256, 4, 500)]


@dataclass
class DataSet:
    name: str
    family: FamilySpec
    states: int
    lengths: list[int]
    in_grid: bool = False
    left_to_right: bool = False
    operations: tuple[Operation, ...] = TIMED
    kind: CovarianceType = "diag"
    extension: Extension | None = None  # around one feature, which is all that statsmodels takes

    @cached_property
    def model(self) -> Model:
        dice, width = Dice(self.name), 1 if self.extension else WIDTHS[self.family]
        model = dice.model(self.family, self.states, width, stay=1.0, kind=self.kind, components=3)
        if self.extension:  # statsmodels is quickest with a start that two transitions lead to
            model = model.with_tables(start=model.start @ model.transition @ model.transition)
            model = self.extension.around(dice, model)
        if self.left_to_right:
            moves = 0.92 * np.eye(self.states) + 0.08 * np.eye(self.states, k=1)
            moves[-1, -1] = 1
            model = model.with_tables(start=np.eye(self.states)[0], transition=moves)
        return model

    @cached_property
    def inputs(self) -> Inputs:
        return Dice(f"{self.name} inputs").inputs(self.model, self.lengths)

    @cached_property
    def sequences(self) -> list[np.ndarray]:
        """Drawn from the model. A mixture's are drawn around its first components."""
        dice, emission = Dice(f"{self.name} data"), self.model.tables
        if self.extension:
            return [*map(np.array, dice.sequences(self.model, self.lengths, self.inputs))]
        path = np.concatenate([dice.path(self.model, length) for length in self.lengths])
        if self.family.is_categorical:
            bounds = np.cumsum(emission["probs"], axis=1)[path, :-1]
            steps = (dice.rng.random((len(path), 1)) > bounds).sum(axis=1)
        else:
            means = np.reshape(emission["means"], (self.states, -1))[path, : WIDTHS[self.family]]
            steps = means + 1.2 * dice.rng.standard_normal(means.shape)
        return np.split(steps, np.cumsum(self.lengths)[:-1])

    def workload(self, operation: Operation) -> Workload:
        return Workload(
            id=f"{self.name}:{operation}",
            name=self.name,
            operation=operation.value,
            family=self.model.family.name,
            states=self.states,
            sequences=len(self.lengths),
            steps=sum(self.lengths),
            in_grid=self.in_grid,
        )


def data_sets() -> Iterator[DataSet]:
    ragged = Dice("ragged").rng.integers(20, 381, 500).tolist()
    for family in (CATEGORICAL, GAUSSIAN):
        for states, count, steps in GRID:
            yield DataSet(f"{family}-{states}x{count}x{steps}", family, states, [steps] * count, in_grid=True)
    for family in (CATEGORICAL, GAUSSIAN):
        yield DataSet(f"{family}-ragged", family, 16, ragged)
        yield DataSet(f"{family}-left-to-right", family, 16, [200] * 500, left_to_right=True)
        # Sizes that no kernel was tuned to, then tenths of two grid cells, which show how the time grows.
        for states, count, steps in [(5, 300, 150), (13, 90, 450), (4, 1, 20_000), (16, 50, 200)]:
            yield DataSet(f"{family}-{states}x{count}x{steps}", family, states, [steps] * count)
    yield DataSet("full-covariance", GAUSSIAN, 8, [200] * 200, kind="full")
    # No EM step: hmmlearn's always runs k-means first, which would be timed with it.
    yield DataSet("mixture", GAUSSIAN_MIXTURE, 8, [200] * 200, operations=TIMED[:3])
    series = partial(DataSet, family=GAUSSIAN, states=3, lengths=[50_000])
    yield series("one-series-regression", extension=Slopes(inputs=3, lags=0))
    yield series("one-series-lags", extension=Slopes(inputs=0, lags=4))
    # No EM step: neither peer has one for logistic transitions.
    yield series("one-series-logistic", extension=Logistic(), operations=TIMED[:3])
    yield DataSet("tiny", CATEGORICAL, 3, [40])
