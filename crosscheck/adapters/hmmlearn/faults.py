"""Replays of hmmlearn's known faults, by which they are recognised on input that known.json does not list."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import PLAIN, TRAINING, Mistake, Rounding
from crosscheck.referee.rules import Rules
from crosscheck.spec.families import GAUSSIAN, GAUSSIAN_MIXTURE
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Tables

Arrays = list[np.ndarray]


def _pooled(variances: np.ndarray, kind: str) -> np.ndarray:
    return variances.mean(axis=1) if kind == "spherical" else variances


class SquaresOverflow(Mistake):
    id = "squares-overflow"
    operations, families = TRAINING, (GAUSSIAN,)

    def new_emission(self, sequences: Arrays, occupancies: Arrays, rules: Rules = PLAIN) -> Tables:
        new, kind = super().new_emission(sequences, occupancies, rules), self.model.emission.covariance_type
        if kind in ("diag", "spherical") and self.data_type not in ("", "float32", "float64"):
            data, weights = np.concatenate(sequences), np.concatenate(occupancies).T
            lost = _pooled(weights @ (data.astype(self.data_type) ** 2 - data**2), kind).T
            extra = float(rules.added.get("covariances", (0, 0))[1]) / (data.shape[1] if kind == "spherical" else 1)
            new["covariances"] = new["covariances"] + (lost / (weights.sum(axis=1) + extra)).T
        return new


class FrozenMeans(Mistake):
    id = "frozen-means-break-covariances"
    operations, families = TRAINING, (GAUSSIAN,)

    def new_emission(self, sequences: Arrays, occupancies: Arrays, rules: Rules = PLAIN) -> Tables:
        new, kind = super().new_emission(sequences, occupancies, rules), self.model.emission.covariance_type
        if "means" not in rules.frozen:
            return new
        data, weights = np.concatenate(sequences), np.concatenate(occupancies).T
        scatter, count = (np.array(each, dtype=float) for each in rules.added.get("covariances", (0, 0)))
        if kind in ("full", "tied"):
            squares = np.einsum("kt,ti,tj->kij" if kind == "full" else "kt,ti,tj->ij", weights, data, data)
            return new | {"covariances": (scatter + squares) / count}
        features = data.shape[1] if kind == "spherical" else 1
        squares = _pooled(weights @ data**2, kind) + scatter / features
        return new | {"covariances": squares / np.maximum(count / features, 1e-5)}


class SphericalDenominator(Mistake):
    id = "spherical-mixture-denominator"
    operations, families = TRAINING, (GAUSSIAN_MIXTURE,)

    def new_emission(self, sequences: Arrays, occupancies: Arrays, rules: Rules = PLAIN) -> Tables:
        _, components, features = self.model.emission.means.shape
        added = (
            {"covariances": (0.0, features - components)} if self.model.emission.covariance_type == "spherical" else {}
        )
        rules = replace(rules, about_previous_mean=True, added={**rules.added, **added})
        return super().new_emission(sequences, occupancies, rules)


class RareComponent(Rounding):
    id = "rare-state-variance"
    operations, families = TRAINING, (GAUSSIAN_MIXTURE,)

    def reach(self, sequences: Arrays, right: Mapping[str, np.ndarray], epsilon: float) -> Tables:
        """The count is added to terms of about the number of features, and keeps only their last digit."""
        if "covariances" not in right:
            return {}
        counts, variances = self.counts(sequences)[:, None] * right["weights"], right["covariances"]
        if self.model.emission.covariance_type == "tied":
            counts = counts.sum(axis=1)
        share = 4 * np.finfo(float).eps * (sum(right["means"].shape[1:]) + 3) / counts
        share = np.where(share < 0.5, 2 * share, np.inf).reshape(counts.shape + (1,) * (variances.ndim - counts.ndim))
        return {"covariances": np.where(np.isinf(share), np.inf, share * abs(variances))}


class MixtureParameterCount(Mistake):
    id = "mixture-parameter-count"
    operations, families = (Operation.INFORMATION_CRITERIA,), (GAUSSIAN_MIXTURE,)

    def information_criteria(self, sequences: Arrays) -> tuple[float, float]:
        states, components = self.model.emission.weights.shape
        count = Model(self.model.to_dict()).free_parameters - (states - 1) * (components - 1)
        deviance = -2 * sum(map(self.log_likelihood, sequences))
        return deviance + 2 * count, deviance + math.log(sum(map(len, sequences))) * count
