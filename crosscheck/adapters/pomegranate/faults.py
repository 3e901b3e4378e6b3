"""Replays of pomegranate's known faults, by which they are recognised on input that known.json does not list."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import GAUSSIANS, PLAIN, TRAINING, Mistake, Rounding, each
from crosscheck.diagnosis.mistakes.training import NoCounts
from crosscheck.referee.rules import Rules
from crosscheck.spec.families import GAMMA, LOGNORMAL, POISSON, STUDENT_T
from crosscheck.spec.tables import Tables

Arrays = list[np.ndarray]


class PoissonZeroRate(Mistake):
    id = "poisson-zero-rate"
    families = (POISSON,)

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        is_spoilt = ((sequence[:, None] == 0) & (self.model.emission.rates == 0)).any(axis=2)
        return np.where(is_spoilt, np.nan, super().log_densities(sequence))


class FrozenIgnored(Mistake):
    id = "frozen-parameter-ignored-by-others"
    operations = TRAINING

    def new_emission(self, sequences: Arrays, occupancies: Arrays, rules: Rules = PLAIN) -> Tables:
        return super().new_emission(sequences, occupancies, replace(rules, frozen=frozenset()))


class FittedAsNormal(Mistake):
    id = "student-t-fitted-as-normal"
    operations, families = TRAINING, (STUDENT_T,)

    def new_emission(self, sequences: Arrays, occupancies: Arrays, rules: Rules = PLAIN) -> Tables:
        data, weights = np.concatenate(sequences), np.concatenate(occupancies).T
        weights = weights / weights.sum(axis=1, keepdims=True)
        means = weights @ data
        return {"dofs": self.model.emission.dofs, "locations": means, "scales": np.sqrt(weights @ data**2 - means**2)}


class CountsUnderflow(NoCounts):
    """In float32, a count that underflows is none."""

    id = "state-without-counts"
    variants = tuple({"empty_row": np.nan, "held_in": dtype} for dtype in ("float64", "float32"))
    held_in: str

    def expectations(self, sequence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        occupancy, moves = (np.where(each.astype(self.held_in) > 0, each, 0) for each in super().expectations(sequence))
        return occupancy, moves


class RareState(Mistake):
    id = "rare-state-variance"
    operations, families = TRAINING, (*GAUSSIANS, LOGNORMAL)
    variants = each("held_in", "float64", "float32")
    held_in: str

    def new_emission(self, sequences: Arrays, occupancies: Arrays, rules: Rules = PLAIN) -> Tables:
        new, counts = super().new_emission(sequences, occupancies, rules), np.concatenate(occupancies).sum(axis=0)
        own = (counts[:, None] * new["weights"] if "weights" in new else counts).astype(self.held_in)
        new["log_variances" if "log_variances" in new else "covariances"][(own**2 == 0) & (own > 0)] = np.nan
        for table in new.values() if "weights" in new else ():
            table[(counts.astype(np.float32) == 0) & (counts.astype(self.held_in) > 0)] = np.nan
        return new


class GammaFirstGuess(Rounding):
    """Rounding decides whether the guess is refined."""

    id = "gamma-newton-skipped"
    operations, families = TRAINING, (GAMMA,)

    def reach(self, sequences: Arrays, right: Mapping[str, np.ndarray], epsilon: float) -> Tables:
        if "shapes" not in right:
            return {}
        data, weights = np.concatenate(sequences), np.concatenate([*map(self.posteriors, sequences)]).T
        weights /= weights.sum(axis=1, keepdims=True)
        gap = np.log(weights @ data) - weights @ np.log(data)
        guess = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        share = (1.01 * abs(guess - right["shapes"]) + 1e-4) / right["shapes"]
        return {name: share * right[name] for name in ("shapes", "rates")}


class OmittedEnds(Mistake):
    id = "sparse-omitted-ends"
    only_in = "sparse"

    def log_end(self) -> np.ndarray:
        is_omitted = self.model.end is None or np.all(self.model.end == 1 / self.states)
        return np.full(self.states, -np.inf) if is_omitted else super().log_end()
