"""A right HMM in small steps. A mistake is a subclass that gets one step wrong; two mistakes are two base classes."""

import copy
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, ClassVar

import numpy as np

from crosscheck.checks.inference.likelihood import WIDE
from crosscheck.referee.balls import balls, precision
from crosscheck.referee.model import ExactModel
from crosscheck.referee.problem import FIRST_PRECISION
from crosscheck.referee.rules import Rules
from crosscheck.spec.families import FAMILIES, GAUSSIAN, GAUSSIAN_MIXTURE
from crosscheck.spec.family import FamilySpec
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation, Returns, Stage, operations_with
from crosscheck.spec.tables import Tables
from crosscheck.targets.worker.densities import lags_of
from crosscheck.targets.worker.model import AdapterModel

PLAIN = Rules()

log_sum = np.logaddexp.reduce


class Textbook:
    # Styles: choices that right code makes either way, and that matter only once something else is wrong.
    ties_go_last = False
    normalises_each_step = True
    holds_start = False
    moves_first = False  # only where the target declares it

    # Those of the case that is replayed.
    rules = PLAIN
    data_type = ""
    inputs: np.ndarray | None = None

    def __init__(self, model: AdapterModel) -> None:
        self.model = model
        self.states = len(model.start)
        self.met_a_tie = False
        self.met_a_subnormal = False

    def log(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities)

    def log_start(self) -> np.ndarray:
        start = self.log(self.model.start)
        return log_sum(start[:, None] + self.log_transition("forward"), axis=0) if self.moves_first else start

    def log_transition(self, use: str) -> np.ndarray:
        return self.log(self.model.transition)

    def matrices(self, steps: int) -> np.ndarray:
        """Those that lead into each step but the first, of so many that have a state."""
        return self.model.matrices(np.empty(steps + lags_of(self.model.emission)), self.inputs)

    def log_moves(self, use: str, steps: int) -> list[np.ndarray]:
        """`log_transition` for each of the `matrices`."""
        if isinstance(self.model.transition, np.ndarray):
            return [self.log_transition(use)] * (steps - 1)
        found, at_step = [], copy.copy(self)
        at_step.model = copy.copy(self.model)
        for matrix in self.matrices(steps):
            at_step.model.transition = matrix
            found.append(at_step.log_transition(use))
        return found

    def log_end(self) -> np.ndarray:
        return np.zeros(self.states) if self.model.end is None else self.log(self.model.end)

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        emission = self.model.emission
        return (
            self.log(emission.probs[:, sequence].T)
            if sequence.ndim == 1
            else self.model.log_densities(sequence, self.inputs)
        )

    def arrive(self, before: np.ndarray, moves: np.ndarray, densities: np.ndarray, t: int) -> np.ndarray:
        return log_sum(before[:, None] + moves, axis=0) + densities[t]

    def forward(self, densities: np.ndarray) -> np.ndarray:
        alpha, moves = [self.log_start() + densities[0]], self.log_moves("forward", len(densities))
        for t in range(1, len(densities)):
            alpha.append(self.arrive(alpha[-1], moves[t - 1], densities, t))
        return np.array(alpha)

    def depart(self, after: np.ndarray, moves: np.ndarray, densities: np.ndarray, t: int) -> np.ndarray:
        return log_sum(moves + densities[t + 1] + after, axis=1)

    def backward(self, densities: np.ndarray) -> np.ndarray:
        beta, moves = [self.log_end()], self.log_moves("backward", len(densities))
        for t in reversed(range(len(densities) - 1)):
            beta.append(self.depart(beta[-1], moves[t], densities, t))
        return np.array(beta[::-1])

    def total(self, alpha: np.ndarray) -> float:
        return log_sum(alpha[-1] + self.log_end())

    def normalised(self, joint: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        within_a_step = tuple(range(1, joint.ndim))
        whole = log_sum(joint, axis=within_a_step, keepdims=True) if self.normalises_each_step else self.total(alpha)
        return np.exp(joint - whole)

    def occupancy(self, alpha: np.ndarray, beta: np.ndarray, densities: np.ndarray) -> np.ndarray:
        return self.normalised(alpha + beta, alpha)

    def pairs(self, alpha: np.ndarray, beta: np.ndarray, densities: np.ndarray) -> np.ndarray:
        onward = densities[1:] + beta[1:]
        moves = np.reshape(self.log_moves("pairs", len(densities)), (-1, self.states, self.states))
        return self.normalised(alpha[:-1, :, None] + moves + onward[:, None], alpha)

    def argmax(self, scores: np.ndarray) -> np.ndarray:
        """Along the first axis."""
        if not self.met_a_tie and len(scores) > 1:
            runner_up, best = np.sort(scores, axis=0)[-2:]
            self.met_a_tie = bool(np.any(runner_up >= best - 1e-13 * abs(best)))
        return len(scores) - 1 - scores[::-1].argmax(axis=0) if self.ties_go_last else scores.argmax(axis=0)

    def extend(self, before: np.ndarray, moves: np.ndarray, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = before[:, None] + moves
        return scores.max(axis=0) + density, self.argmax(scores)

    def trellis(self, sequence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        densities = self.log_densities(sequence)
        columns = [(self.log_start() + densities[0], np.zeros(self.states, dtype=int))]
        for moves, density in zip(self.log_moves("forward", len(densities)), densities[1:], strict=True):
            columns.append(self.extend(columns[-1][0], moves, density))
        return np.array([scores for scores, _ in columns]), np.array([pointers for _, pointers in columns])

    def last_state(self, scores: np.ndarray) -> int:
        return int(self.argmax(scores[-1] + self.log_end()))

    def backtrace(self, scores: np.ndarray, pointers: np.ndarray) -> np.ndarray:
        path = [self.last_state(scores)]
        for column in pointers[:0:-1]:
            path.append(column[path[-1]])
        return np.array(path[::-1])

    def expectations(self, sequence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Occupancy (T, K), and expected transitions (K, K)."""
        densities = self.log_densities(sequence)
        tables = self.forward(densities), self.backward(densities), densities
        return self.occupancy(*tables), self.pairs(*tables).sum(axis=0)

    def rows(self, name: str, counts: np.ndarray, old: np.ndarray) -> np.ndarray:
        if name in self.rules.pseudocounts:
            counts = np.maximum(counts + np.array(self.rules.pseudocounts[name], dtype=float), 0)
        totals = counts.sum(axis=-1, keepdims=True)
        return np.where(totals == 0, old, counts / totals)

    def new_start(self, occupancies: list[np.ndarray]) -> np.ndarray:
        return self.rows("start", np.sum([occupancy[0] for occupancy in occupancies], axis=0), self.model.start)

    def new_moves(self, counts: np.ndarray, old: np.ndarray, occupancies: list[np.ndarray]) -> np.ndarray:
        return self.rows("transition", counts, old)

    def new_emission(
        self, sequences: list[np.ndarray], occupancies: list[np.ndarray], rules: Rules = PLAIN
    ) -> dict[str, np.ndarray]:
        data, weights, emission = np.concatenate(sequences), np.concatenate(occupancies), self.model.emission
        if emission.family == "categorical":
            counts = np.zeros(emission.probs.shape[::-1])
            np.add.at(counts, data, weights)
            return {"probs": self.rows("probs", counts.T, emission.probs)}
        exact = ExactModel.of(Model(self.model.to_dict())).emission
        if not np.isfinite(weights).all():
            return {name: np.full(table.shape, np.nan) for name, table in exact.parameters.items()}
        with precision(FIRST_PRECISION):  # a gamma shape cannot be proven with fewer bits
            estimates = exact.refit([exact.read(step) for step in data.tolist()], balls(weights), rules)
            return {name: rules.regularised(name, new).value.astype(float) for name, new in estimates.items()}

    def log_likelihood(self, sequence: np.ndarray) -> float:
        return self.total(self.forward(self.log_densities(sequence)))

    def likelihood(self, sequence: np.ndarray) -> str:
        return str(Decimal(self.log_likelihood(sequence)).exp(WIDE))  # as text, which cannot underflow

    def log_alpha(self, sequence: np.ndarray) -> np.ndarray:
        return self.forward(self.log_densities(sequence))

    def log_beta(self, sequence: np.ndarray) -> np.ndarray:
        return self.backward(self.log_densities(sequence))

    def filter(self, sequence: np.ndarray) -> np.ndarray:
        alpha = self.log_alpha(sequence)
        return np.exp(alpha - log_sum(alpha, axis=1, keepdims=True))

    def posteriors(self, sequence: np.ndarray) -> np.ndarray:
        densities = self.log_densities(sequence)
        return self.occupancy(self.forward(densities), self.backward(densities), densities)

    def expected_transitions(self, sequence: np.ndarray) -> np.ndarray:
        return self.expectations(sequence)[1]

    def posterior_decode(self, sequence: np.ndarray) -> tuple[np.ndarray, float]:
        steps = np.arange(len(path := self.argmax(self.posteriors(sequence).T)))
        moves = np.sum(
            [each[i, j] for each, i, j in zip(self.log_moves("forward", len(path)), path, path[1:], strict=False)]
        )
        ends = self.log_start()[path[0]] + self.log_end()[path[-1]]
        return path, ends + moves + self.log_densities(sequence)[steps, path].sum()

    def viterbi(self, sequence: np.ndarray) -> tuple[np.ndarray, float]:
        scores, pointers = self.trellis(sequence)
        return self.backtrace(scores, pointers), (scores[-1] + self.log_end()).max()

    def em_step(self, sequences: list[np.ndarray]) -> AdapterModel:
        model, new = self.model, copy.deepcopy(self.model)
        occupancies, transitions = map(list, zip(*map(self.expectations, sequences), strict=True))
        counts, old = np.sum(transitions, axis=0), model.transition
        if model.end is not None:
            counts = np.column_stack([counts, sum(occupancy[-1] for occupancy in occupancies)])
            old = np.column_stack([old, model.end])
        moves = self.new_moves(counts, old, occupancies)
        new.transition, new.end = moves[:, : self.states], None if model.end is None else moves[:, -1]
        new.start = model.start if self.holds_start else self.new_start(occupancies)
        vars(new.emission).update(self.new_emission(sequences, occupancies, self.rules))
        for owner, before in ((new, model), (new.emission, model.emission)):
            vars(owner).update({name: table for name, table in vars(before).items() if name in self.rules.frozen})
        return new

    def fit(self, sequences: list[np.ndarray], steps: int) -> AdapterModel:
        for _ in range(steps):
            self.model = self.em_step(sequences)
        return self.model


def _replayed(*traits: Returns | Stage) -> tuple[Operation, ...]:
    return tuple(operation for operation in operations_with(*traits) if hasattr(Textbook, operation))


# The operations in which a mistake of each kind can show.
SCORES = _replayed(Returns.SCORE)
TRAINING = _replayed(Stage.TRAINING)
SMOOTHING = (*_replayed(Stage.SMOOTHING), *TRAINING)
FORWARD = (*_replayed(Stage.FORWARD), *SMOOTHING)
BACKWARD = (*_replayed(Stage.BACKWARD), *SMOOTHING)
EVERYTHING = _replayed(*Stage)
GAUSSIANS = (GAUSSIAN, GAUSSIAN_MIXTURE)


class Mistake(Textbook):
    """A subclass's docstring explains it. Each of its `variants` is a set of class attributes to try."""

    id: ClassVar[str]
    title: ClassVar[str]
    fix: ClassVar[str]
    operations: ClassVar[tuple[Operation, ...]] = EVERYTHING
    families: ClassVar[tuple[FamilySpec, ...]] = ()  # empty for any
    only_in: ClassVar[str] = ""  # of a library's fault: a word in the name of each target or class that has it
    variants: ClassVar[Sequence[Mapping[str, object]]] = [{}]

    @classmethod
    def acts_on(cls, model: AdapterModel, **variant: Any) -> bool:
        return not cls.families or FAMILIES[model.emission.family] in cls.families


class Rounding(Mistake):
    """A loss of digits. It cannot be replayed bit for bit, so it says how far it can move each part of an answer."""

    def reach(self, sequences: list[np.ndarray], right: Mapping[str, np.ndarray], epsilon: float) -> Tables:
        raise NotImplementedError

    def counts(self, sequences: list[np.ndarray]) -> np.ndarray:
        """Each state's occupancy."""
        return np.concatenate([*map(self.posteriors, sequences)]).sum(axis=0)


def each(name: str, *values: object) -> Sequence[Mapping[str, object]]:
    return [{name: value} for value in values]
