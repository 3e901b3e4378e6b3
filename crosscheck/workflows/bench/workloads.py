"""What is timed."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from crosscheck.execution.record import Group, Workload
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
TENTHS = {(4, 1, 20_000): GRID[0], (16, 50, 200): GRID[2]}
MOST_DRAWN = 1_000_000  # A longer sequence repeats itself, and is too large for the referee.


@dataclass
class DataSet:
    name: str
    family: FamilySpec
    states: int
    lengths: list[int]
    group: Group = "other"
    operations: tuple[Operation, ...] = TIMED
    width: int | None = None
    kind: CovarianceType = "diag"
    extension: Extension | None = None  # around one feature, which is all that statsmodels takes
    tenth_of: str = ""

    @property
    def is_judged(self) -> bool:
        return max(self.lengths) <= MOST_DRAWN

    @property
    def is_for_ownimpl_alone(self) -> bool:
        return self.group in ("tenth", "memory")

    @cached_property
    def truth(self) -> Model:
        """The model that the data are drawn from."""
        dice, width = Dice(self.tenth_of or self.name), 1 if self.extension else self.width or WIDTHS[self.family]
        stay = 10.0 if Operation.FIT in self.operations else 1.0
        model = dice.model(self.family, self.states, width, stay=stay, kind=self.kind, components=3)
        if self.extension:  # statsmodels is quickest with a start that two transitions lead to
            model = model.with_tables(start=model.start @ model.transition @ model.transition)
            model = self.extension.around(dice, model)
        if self.group == "left-to-right":
            moves = 0.92 * np.eye(self.states) + 0.08 * np.eye(self.states, k=1)
            moves[-1, -1] = 1
            model = model.with_tables(start=np.eye(self.states)[0], transition=moves)
        return model

    @cached_property
    def model(self) -> Model:
        """A fit starts halfway between the truth and a model whose states are all alike."""
        if Operation.FIT not in self.operations:
            return self.truth
        tables = self.truth.tables.items()
        return self.truth.with_tables(**{name: (table + table.mean(axis=0)) / 2 for name, table in tables})

    @cached_property
    def inputs(self) -> Inputs:
        return Dice(f"{self.name} inputs").inputs(self.model, self.lengths)

    @cached_property
    def sequences(self) -> list[np.ndarray]:
        """A mixture's are drawn around its first components."""
        dice, emission = Dice(f"{self.name} data"), self.truth.tables
        if self.extension:
            return [*map(np.array, dice.sequences(self.truth, self.lengths, self.inputs))]
        path = _walk(self.truth, [min(length, MOST_DRAWN) for length in self.lengths], dice.rng)
        if self.family.is_categorical:
            steps = np.empty_like(path)
            for state, bounds in enumerate(np.cumsum(emission["probs"], axis=1)[:, :-1]):
                steps[path == state] = bounds.searchsorted(dice.rng.random((path == state).sum()))
        else:
            means = np.reshape(emission["means"], (self.states, -1))[path, : self.truth.emission.width]
            steps = means + 1.2 * dice.rng.standard_normal(means.shape)
        return np.split(np.resize(steps, (sum(self.lengths), *steps.shape[1:])), np.cumsum(self.lengths)[:-1])

    def workload(self, operation: Operation) -> Workload:
        return Workload(
            id=f"{self.name}:{operation}",
            name=self.name,
            operation=operation.value,
            family=self.model.family.name,
            states=self.states,
            sequences=len(self.lengths),
            steps=sum(self.lengths),
            in_grid=self.group == "grid",
            group=self.group,
            tenth_of=self.tenth_of and f"{self.tenth_of}:{operation}",
        )


def _walk(model: Model, lengths: list[int], rng: np.random.Generator) -> np.ndarray:
    *moves, start = np.cumsum([*model.transition, model.start], axis=1)[:, :-1].tolist()
    path = []
    for length in lengths:
        bounds = start
        for chance in rng.random(length).tolist():
            path.append(bisect(bounds, chance))
            bounds = moves[path[-1]]
    return np.array(path)


def _name(family: FamilySpec, shape: tuple[int, int, int]) -> str:
    return f"{family}-{'x'.join(map(str, shape))}"


def _sized(family: FamilySpec, shape: tuple[int, int, int], group: Group = "other") -> DataSet:
    return DataSet(_name(family, shape), family, shape[0], [shape[2]] * shape[1], group)


def _fit(family: FamilySpec, shape: tuple[int, int, int], width: int) -> DataSet:
    data = _sized(family, shape, "fit")
    return replace(data, name=f"fit-{data.name}", operations=(Operation.FIT,), width=width)


def usual_data_sets() -> Iterator[DataSet]:
    for family in (CATEGORICAL, GAUSSIAN):
        yield from (_sized(family, shape, "grid") for shape in GRID)
        for shape, whole in TENTHS.items():
            yield replace(_sized(family, shape, "tenth"), tenth_of=_name(family, whole))
        yield DataSet(f"{family}-left-to-right", family, 16, [200] * 500, "left-to-right")
    yield from (_fit(GAUSSIAN, shape, 1) for shape in [(2, 1, 300), (3, 1, 5000), (3, 1, 400_000)])
    yield _fit(GAUSSIAN, (4, 100, 100), 4)
    yield _fit(CATEGORICAL, (3, 1, 5000), 6)
    yield replace(_fit(GAUSSIAN, (2, 1, 300), 1), name="first-fit", group="first-fit")
    yield DataSet("tiny", CATEGORICAL, 3, [40], "tiny")
    yield DataSet("tagger", CATEGORICAL, 50, [20] * 2000, operations=TIMED[:3], width=20_000)
    yield replace(_sized(CATEGORICAL, (16, 1, 20_000_000), "memory"), operations=(Operation.EM_STEP,))


def further_data_sets() -> Iterator[DataSet]:
    ragged = Dice("ragged").rng.integers(20, 381, 500).tolist()
    for family in (CATEGORICAL, GAUSSIAN):
        yield DataSet(f"{family}-ragged", family, 16, ragged)
        yield from (_sized(family, shape) for shape in [(5, 300, 150), (13, 90, 450)])  # No kernel was tuned to these.
    yield DataSet("tagger-training", CATEGORICAL, 50, [20] * 2000, operations=(Operation.EM_STEP,), width=20_000)
    yield replace(_sized(GAUSSIAN, (16, 1, 20_000_000), "memory"), operations=(Operation.EM_STEP,))
    yield DataSet("full-covariance", GAUSSIAN, 8, [200] * 200, kind="full")
    # No EM step: hmmlearn's always runs k-means first, which would be timed with it.
    yield DataSet("mixture", GAUSSIAN_MIXTURE, 8, [200] * 200, operations=TIMED[:3])
    series = partial(DataSet, family=GAUSSIAN, states=3, lengths=[50_000])
    yield series("one-series-regression", extension=Slopes(inputs=3, lags=0))
    yield series("one-series-lags", extension=Slopes(inputs=0, lags=4))
    # No EM step: neither peer has one for logistic transitions.
    yield series("one-series-logistic", extension=Logistic(), operations=TIMED[:3])
