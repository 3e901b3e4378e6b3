"""Mistakes in Baum-Welch."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import GAUSSIANS, PLAIN, TRAINING, Mistake, each, log_sum
from crosscheck.referee.rules import Rules
from crosscheck.spec.families import CATEGORICAL, GAUSSIAN
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation
from crosscheck.targets.worker.model import AdapterModel

NO_GAIN = 1e-9


class TrainingMistake(Mistake):
    operations: ClassVar[tuple[Operation, ...]] = TRAINING


class PhantomCounts(TrainingMistake):
    """The counts do not begin at zero. The likelihood still rises, to another place."""

    id = "phantom-counts"
    title = "a constant is added to the expected counts"
    fix = "Begin sums at 0, or at -inf in log space, where 0 stands for a count of 1. Turn off any default prior."
    variants = [
        {"phantom": count, "padded": tables}
        for count in (1.0, 0.5, 0.1, 1e-2, 1e-3, 1e-6, 1e-8, 1e-10, 1e-12)
        for tables in (("transition",), ("start", "transition", "probs"), ("probs",), ("transition", "probs"))
    ]
    phantom: float
    padded: tuple[str, ...]

    def rows(self, name: str, counts: np.ndarray, old: np.ndarray) -> np.ndarray:
        return super().rows(name, counts + self.phantom if name in self.padded else counts, old)


class LastObservationLeftOut(TrainingMistake):
    """The emission update shares the transition update's loop, which has one step fewer."""

    id = "last-observation-left-out"
    title = "the last observation is left out of the emission update"
    fix = "Sum over all T steps for the emissions, and over T - 1 only for the transitions."

    def new_emission(
        self, sequences: list[np.ndarray], occupancies: list[np.ndarray], rules: Rules = PLAIN
    ) -> dict[str, np.ndarray]:
        shortened = [np.vstack([occupancy[:-1], 0 * occupancy[-1]]) for occupancy in occupancies]
        return super().new_emission(sequences, shortened, rules)


class RepeatedIndex(TrainingMistake):
    """With an array of indices, numpy's `+=` keeps only the last addition to each place."""

    id = "repeated-symbols-counted-once"
    title = "a symbol that repeats is counted only once"
    fix = "Use np.add.at(counts, symbols, posteriors), or a loop."
    families = (CATEGORICAL,)

    def new_emission(
        self, sequences: list[np.ndarray], occupancies: list[np.ndarray], rules: Rules = PLAIN
    ) -> dict[str, np.ndarray]:
        kept = [list({symbol: t for t, symbol in enumerate(sequence)}.values()) for sequence in sequences]
        latest = (
            [table[steps] for table, steps in zip(tables, kept, strict=True)] for tables in (sequences, occupancies)
        )
        return super().new_emission(next(latest), next(latest), rules)


class LastStepInDenominator(TrainingMistake):
    """No transition leaves the last step, so the rows sum to less than 1."""

    id = "last-step-in-denominator"
    title = "transition counts are divided by the visits at all T steps"
    fix = "Divide each row of counts by its own sum."

    def new_moves(self, counts: np.ndarray, old: np.ndarray, occupancies: list[np.ndarray]) -> np.ndarray:
        visits = np.concatenate(occupancies).sum(axis=0)[:, None]
        return np.where(visits == 0, old, counts / visits)


class PairScaleMissing(TrainingMistake):
    """With scaled alpha and beta, each step's pair posteriors need one more division by that step's scale."""

    id = "pair-scale-missing"
    title = "a scale factor is missing from the pair posteriors"
    fix = "Normalise each step's (K, K) table of pairs to sum to 1."
    operations = (*TRAINING, Operation.EXPECTED_TRANSITIONS)
    variants = each("divides_by_visits", False, True)
    divides_by_visits: bool

    def pairs(self, alpha: np.ndarray, beta: np.ndarray, densities: np.ndarray) -> np.ndarray:
        return super().pairs(alpha, beta, densities) * np.exp(np.diff(log_sum(alpha, axis=1)))[:, None, None]

    def new_moves(self, counts: np.ndarray, old: np.ndarray, occupancies: list[np.ndarray]) -> np.ndarray:
        if not self.divides_by_visits:
            return super().new_moves(counts, old, occupancies)
        visits = np.concatenate([occupancy[:-1] for occupancy in occupancies]).sum(axis=0)[:, None]
        return np.where(visits == 0, old, counts / visits)


class PairEmissionMisplaced(TrainingMistake):
    """The pair for steps t and t + 1 uses the observation at t, or none."""

    id = "pair-emission-misplaced"
    title = "the pair posteriors use the wrong emission"
    fix = "xi[t][i][j] is proportional to alpha[t][i] * transition[i][j] * density[t + 1][j] * beta[t + 1][j]."
    operations = (*TRAINING, Operation.EXPECTED_TRANSITIONS)
    variants = each("pair_takes_previous", True, False)
    pair_takes_previous: bool

    def pairs(self, alpha: np.ndarray, beta: np.ndarray, densities: np.ndarray) -> np.ndarray:
        used = np.roll(densities, 1, axis=0) if self.pair_takes_previous else np.zeros_like(densities)
        return super().pairs(alpha, beta, used)


class WrongAxis(TrainingMistake):
    """The columns sum to 1, or each column is divided by a row's total."""

    id = "wrong-axis-normalised"
    title = "the counts are normalised along the wrong axis"
    fix = "counts / counts.sum(axis=1, keepdims=True)"
    variants = [{"misdivided": name, "summed_axis": axis} for name in ("transition", "probs") for axis in (0, 1)]
    misdivided: str
    summed_axis: int

    def rows(self, name: str, counts: np.ndarray, old: np.ndarray) -> np.ndarray:
        if name != self.misdivided:
            return super().rows(name, counts, old)
        totals = counts.sum(axis=self.summed_axis)
        return np.where(totals == 0, old, counts / totals)


class EstimatesAveraged(TrainingMistake):
    """Each sequence gets its own M-step, so a short one counts as much as a long one."""

    id = "estimates-averaged"
    title = "estimates are averaged over the sequences"
    fix = "Add up the expected counts of all sequences, and divide once."

    def em_step(self, sequences: list[np.ndarray]) -> AdapterModel:
        models = [super(EstimatesAveraged, self).em_step([sequence]) for sequence in sequences]
        tables = [Model(model.to_dict()).tables for model in models]
        for name in tables[0]:
            owner = models[0].emission if name in vars(models[0].emission) else models[0]
            setattr(owner, name, np.mean([table[name] for table in tables], axis=0))
        return models[0]


class OneSequenceOnly(TrainingMistake):
    """The counts are reset for each sequence, or the loop ends after the first."""

    id = "one-sequence-only"
    title = "only one of the sequences is used"
    fix = 'Add each sequence\'s counts to the same totals, or declare LIMITS = {"max_sequences": 1}.'
    variants = each("used_sequence", -1, 0)
    used_sequence: int

    def em_step(self, sequences: list[np.ndarray]) -> AdapterModel:
        return super().em_step([sequences[self.used_sequence]])


class Concatenated(TrainingMistake):
    """A transition is counted from each sequence's end to the next one's start."""

    id = "sequences-concatenated"
    title = "the sequences are joined into one"
    fix = "Run forward-backward on each sequence apart. With hmmlearn, pass `lengths`."

    def em_step(self, sequences: list[np.ndarray]) -> AdapterModel:
        return super().em_step([np.concatenate(sequences)])


class StartMisestimated(TrainingMistake):
    """The new start comes from one sequence, from all steps, or is not divided by the number of sequences."""

    id = "start-misestimated"
    title = "the start update is not the mean of the first posteriors"
    fix = "start = the mean, over the sequences, of posteriors[0]."
    variants = each("start_from", "last", "first", "sum", "all steps")
    start_from: str

    def new_start(self, occupancies: list[np.ndarray]) -> np.ndarray:
        firsts = [occupancy[0] for occupancy in occupancies]
        options = {"last": firsts[-1], "first": firsts[0], "sum": sum(firsts)}
        return options.get(self.start_from, np.concatenate(occupancies).mean(axis=0))


class NoCounts(TrainingMistake):
    """A state that the data never visit, or never leave, gets NaN or a row of zeros, and the model is spoilt."""

    id = "state-without-counts"
    title = "a state with no expected counts divides 0 by 0"
    fix = "Where a state's total is zero, keep its old parameters."
    variants = each("empty_row", np.nan, 0.0)
    empty_row: float

    def rows(self, name: str, counts: np.ndarray, old: np.ndarray) -> np.ndarray:
        return super().rows(name, counts, np.full(old.shape, self.empty_row))

    def new_emission(
        self, sequences: list[np.ndarray], occupancies: list[np.ndarray], rules: Rules = PLAIN
    ) -> dict[str, np.ndarray]:
        new = super().new_emission(sequences, occupancies, rules)
        if self.model.emission.family != "categorical":
            for table in new.values():
                if len(table) == self.states:
                    table[np.concatenate(occupancies).sum(axis=0) == 0] = np.nan
        if "weights" in new:
            unused = ~(new["weights"] > 0)
            new["means"][unused] = np.nan
            new["covariances"][unused.all(axis=1) if self.model.emission.covariance_type == "tied" else unused] = np.nan
        return new


class VarianceAboutOldMean(TrainingMistake):
    """The new variance is too large by the square of the mean's move."""

    id = "variance-about-previous-mean"
    title = "the variance is taken about the mean from before the step"
    fix = "Compute the new mean first, and take the deviations from it."
    families = (GAUSSIAN,)

    def new_emission(
        self, sequences: list[np.ndarray], occupancies: list[np.ndarray], rules: Rules = PLAIN
    ) -> dict[str, np.ndarray]:
        return super().new_emission(sequences, occupancies, replace(rules, about_previous_mean=True))


class VarianceInflated(TrainingMistake):
    """A constant meant to keep variances positive swamps data in small units."""

    id = "variance-inflated"
    title = "a constant is added to the variances"
    fix = "Turn the prior or the regulariser off, or make it an explicit option."
    families = GAUSSIANS
    variants = [
        {"added": 10.0**-n, "added_to_scatter": where} for n in (6, 2, 3, 4, 5, 8, 9, 10) for where in (False, True)
    ]
    added: float
    added_to_scatter: bool

    def new_emission(
        self, sequences: list[np.ndarray], occupancies: list[np.ndarray], rules: Rules = PLAIN
    ) -> dict[str, np.ndarray]:
        if self.added_to_scatter:
            return super().new_emission(sequences, occupancies, replace(rules, scatter=self.added))
        new = super().new_emission(sequences, occupancies, rules)
        if "covariances" in new:
            matrices = self.model.emission.covariance_type in ("full", "tied")
            new["covariances"] += self.added * (np.eye(sequences[0].shape[1]) if matrices else 1)
        return new


class StopsEarly(Mistake):
    """The stopping test is reversed, or compares raw probabilities, which are tiny from the start."""

    id = "stops-early"
    title = "the training loop stops at once"
    fix = "Stop when the gain in log-likelihood falls below the tolerance. For fit(), turn the test off."
    operations = (Operation.FIT,)
    variants = tuple({"steps_taken": n, "is_reversed": flag} for n in (1, 2) for flag in (False, True))
    steps_taken: int
    is_reversed: bool  # it stops on a gain, and so goes on where the model is fitted already

    def fit(self, sequences: list[np.ndarray], steps: int) -> AdapterModel:
        before = sum(map(self.log_likelihood, sequences))
        stopped = super().fit(sequences, self.steps_taken)
        goes_on = self.is_reversed and sum(map(self.log_likelihood, sequences)) - before < NO_GAIN
        return super().fit(sequences, steps - self.steps_taken) if goes_on else stopped


class StepsOffByOne(Mistake):
    """The answers are those of one step more, or one fewer, than was asked for."""

    id = "steps-off-by-one"
    title = "the training loop's step count is off by one"
    fix = "Take exactly `steps` M-steps."
    operations = (Operation.FIT,)
    variants = each("extra_steps", 1, -1)
    extra_steps: int

    def fit(self, sequences: list[np.ndarray], steps: int) -> AdapterModel:
        return super().fit(sequences, steps + self.extra_steps)
