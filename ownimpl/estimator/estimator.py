"""The estimator. Its attributes are the model: it is built from them for each call, so they may be set by hand."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from ownimpl.arrays import Floats, Ints, Setting
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.priors import Priors
from ownimpl.core.probability import exact_sum
from ownimpl.emissions.registry import Description
from ownimpl.estimator.attributes import LETTERS, NAMES, attributes_of, emission_of
from ownimpl.estimator.columns import Columns, Table, in_order, labelled, with_labels, with_nan_for_missing
from ownimpl.extensions.from_data import fit_from_data
from ownimpl.model import HMM
from ownimpl.transitions.topology import Topology


class Monitor(NamedTuple):
    """`history` ends with the fitted model's log-likelihood."""

    history: list[float]
    iter: int
    converged: bool


def _topology(kept: Mapping[str, Any], size: int) -> Topology | None:
    """A matrix that was set by hand guides the first guesses: a left-to-right chain meets its states in order."""
    if np.shape(matrix := kept.get("transmat_", ())) != (size, size):
        return None
    return Topology(np.full(size, 1 / size), np.asarray(matrix, dtype=np.float64))


class HMMEstimator(BaseEstimator):  # type: ignore[misc]
    """A hidden Markov model whose rows are steps in time. docs/estimator.md explains each parameter."""

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        *,
        family: str = "gaussian",
        n_mix: int = 1,
        n_features: int | None = None,
        n_trials: int | None = None,
        parts: Sequence[Description] | Mapping[str, Description] | None = None,
        base: Description | None = None,
        lags: int = 0,
        transition: str | None = None,
        period: int | None = None,
        input_columns: Sequence[str | int] | None = None,
        sequence_column: str | int | None = None,
        n_init: int = 10,
        n_iter: int = 500,
        tol: float | None = 1e-6,
        min_covar: ArrayLike | None = None,
        startprob_prior: ArrayLike | None = None,
        transmat_prior: ArrayLike | None = None,
        params: str | None = None,
        init_params: str | None = None,
        algorithm: str = "viterbi",
        implementation: str | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components, self.covariance_type, self.family = n_components, covariance_type, family
        self.n_mix, self.n_features, self.n_trials = n_mix, n_features, n_trials
        self.parts, self.base, self.lags, self.transition, self.period = parts, base, lags, transition, period
        self.input_columns, self.sequence_column = input_columns, sequence_column
        self.n_init, self.n_iter, self.tol, self.min_covar = n_init, n_iter, tol, min_covar
        self.startprob_prior, self.transmat_prior = startprob_prior, transmat_prior
        self.params, self.init_params, self.algorithm = params, init_params, algorithm
        self.implementation, self.random_state, self.verbose = implementation, random_state, verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _family(self) -> str:
        if self.family == "gaussian" and self.n_mix != 1:
            return "gaussian_mixture"
        return "regression" if self.family == "gaussian" and self.lags else self.family

    @property
    def model_(self) -> HMM:
        """The `ownimpl.HMM` that the attributes describe."""
        held = vars(self)
        of_emission = (
            ["emission_"] if "emission_" in held or self._family not in NAMES else NAMES[self._family].values()
        )
        if absent := [name for name in ("startprob_", "transmat_", *of_emission) if name not in held]:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit, or set {', '.join(absent)}.")
        trials = self.n_trials or held.get("n_trials_")
        settings = {"covariance_type": self.covariance_type, "symbols": held.get("symbols_"), "trials": trials}
        return HMM(held["startprob_"], held["transmat_"], emission_of(self._family, held, settings))

    def _names(self) -> list[Any]:
        return list(getattr(self, "feature_names_in_", range(self.n_features_in_)))

    def _batch(self, X: Table, y: object, lengths: ArrayLike | None, is_fit: bool = False) -> Batch:
        X = X if is_fit else in_order(X, getattr(self, "feature_names_in_", None))
        has_symbols = self._family in ("categorical", "product")
        X = with_nan_for_missing(with_labels(X) if has_symbols else X)
        takes_labels = has_symbols or self.sequence_column is not None
        dtype = (object if isinstance(X, list) else None) if takes_labels else np.float64
        table = validate_data(
            self, X, reset=is_fit, dtype=dtype, ensure_all_finite=False if takes_labels else "allow-nan"
        )
        # hmmlearn takes the lengths in the place where scikit-learn passes a target, which has one entry a row.
        if y is not None and lengths is None and len(np.asarray(y)) != len(table):
            lengths = np.asarray(y)
        names = self._names() if hasattr(self, "n_features_in_") else list(range(table.shape[1]))
        return Columns.chosen(names, self.input_columns, self.sequence_column).batch(table, lengths)

    def column_roles(self) -> Columns:
        """The positions of the observed columns, of the inputs and of the sequence column, in the fitted table."""
        return Columns.chosen(self._names(), self.input_columns, self.sequence_column)

    def _observed_names(self) -> list[Any]:
        return [self._names()[index] for index in self.column_roles().observed]

    def _settings(self) -> dict[str, Setting]:
        """Those that shape the emission. One that the family does not take is refused there."""
        parts, family = self.parts, self._family
        if isinstance(parts, Mapping):
            if set(parts) != set(names := self._observed_names()):
                raise ValueError(f"parts is for {list(parts)}, but the observed columns are {names}.")
            parts = [parts[name] for name in names]
        settings = {"parts": parts, "base": self.base, "lags": self.lags or None, "trials": self.n_trials}
        if family in ("gaussian", "gaussian_mixture", "regression"):
            settings["covariance_type"] = self.covariance_type
        settings["components"] = self.n_mix if family == "gaussian_mixture" else None
        settings["symbols"] = self.n_features if family == "categorical" else None
        return {name: value for name, value in settings.items() if value is not None}

    def _left_out(self, letters: str | None) -> dict[str, str]:
        """The parameters that `params` or `init_params` does not list, each with its attribute."""
        names = {"start": "startprob_", "transition": "transmat_"} | NAMES.get(self._family, {"emission": "emission_"})
        return {name: held for name, held in names.items() if letters is not None and LETTERS[name] not in letters}

    def fit(self, X: Table, y: object = None, lengths: ArrayLike | None = None) -> Self:
        batch, size = (
            self._batch(X, y, lengths, is_fit=True),
            validation.whole_number("n_components", self.n_components, 1),
        )
        priors, tol = Priors(self.startprob_prior, self.transmat_prior), self.tol if self.tol and self.tol > 0 else None
        kept = {name: vars(self)[name] for name in self._left_out(self.init_params).values() if name in vars(self)}
        frozen = list(self._left_out(self.params))
        options: dict[str, Any] = {"priors": priors, "variance_floor": self.min_covar, "tol": tol}
        if len(kept) == len(self._left_out("")):
            fitted = self.model_.fit(batch, self.n_iter, frozen=frozen, **options)
        else:
            fitted = fit_from_data(
                batch,
                size,
                self._family,
                transition=self.transition,
                period=self.period,
                restarts=self.n_init,
                seed=self._seed(self.random_state),
                topology=_topology(kept, size),
                max_steps=self.n_iter,
                progress=self.verbose,
                preset=partial(self._with_attributes, kept),
                frozen=frozen,
                **options,
                **self._settings(),
            )
        self._hold(fitted.model)
        self.monitor_ = Monitor(fitted.history, len(fitted.history) - 1, fitted.converged)
        self.n_iter_, self.notes_ = self.monitor_.iter, fitted.notes
        if self._family == "multinomial" and np.ptp(totals := batch.values.sum(axis=1)) == 0:
            self.n_trials_ = int(totals[0])
        return self

    def _with_attributes(self, kept: Mapping[str, object], guess: HMM) -> HMM:
        other = copy.copy(self)
        other._hold(guess)
        other.__dict__.update(kept)
        return other.model_

    def _hold(self, model: HMM) -> None:
        for name in ("emission_", *(attribute for names in NAMES.values() for attribute in names.values())):
            self.__dict__.pop(name, None)
        self.__dict__.update(attributes_of(model), symbols_=getattr(model.emission, "symbols", None))

    @staticmethod
    def _seed(random_state: int | np.random.RandomState | None) -> int:
        return int(check_random_state(random_state).randint(2**31 - 1))

    def score(self, X: Table, y: object = None, lengths: ArrayLike | None = None) -> float:
        """The total log-likelihood."""
        return exact_sum(self.model_.log_likelihood(self._batch(X, y, lengths)).tolist())

    def predict_proba(self, X: Table, lengths: ArrayLike | None = None) -> Floats:
        return np.concatenate(self.model_.posteriors(self._batch(X, None, lengths)))

    def score_samples(self, X: Table, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        return self.score(X, lengths=lengths), self.predict_proba(X, lengths)

    def decode(self, X: Table, lengths: ArrayLike | None = None, algorithm: str | None = None) -> tuple[float, Ints]:
        """The log probability of the path, and the path: the best one, or for "map" each step's likeliest state."""
        model, batch, algorithm = self.model_, self._batch(X, None, lengths), algorithm or self.algorithm
        if algorithm not in ("viterbi", "map"):
            raise ValueError(f"algorithm is {algorithm!r}, but must be viterbi or map.")
        if algorithm == "viterbi":
            found = model.viterbi(batch)
        else:
            pairs = zip(batch, batch.split(batch.inputs), strict=True)
            found = [model.posterior_decode(sequence, inputs=inputs) for sequence, inputs in pairs]
        return exact_sum(each.log_probability for each in found), np.concatenate([each.path for each in found])

    def predict(self, X: Table, lengths: ArrayLike | None = None) -> Ints:
        return self.decode(X, lengths)[1]

    def aic(self, X: Table, lengths: ArrayLike | None = None) -> float:
        return self.model_.aic(self._batch(X, None, lengths))

    def bic(self, X: Table, lengths: ArrayLike | None = None) -> float:
        return self.model_.bic(self._batch(X, None, lengths))

    def get_stationary_distribution(self) -> Floats:
        return self.model_.stationary()

    def sample(
        self,
        n_samples: int = 1,
        random_state: int | np.random.RandomState | None = None,
        currstate: int | None = None,
        *,
        inputs: Table = None,
    ) -> tuple[Table, Ints]:
        """The observations and their states. After a fit to a data frame, the observations are one too."""
        model = self.model_
        if currstate is not None:
            start = np.eye(len(model.start))[model.names.index(currstate, "currstate")]
            model = HMM(start, model.transition, model.emission)
        if hasattr(inputs, "columns") and hasattr(self, "feature_names_in_"):
            inputs = inputs[[self._names()[index] for index in self.column_roles().inputs]]
        drawn = model.sample(
            n_samples, self._seed(self.random_state if random_state is None else random_state), inputs=inputs
        )
        rows = labelled(model.emission, drawn.observations.reshape(len(drawn.observations), -1))
        if not hasattr(self, "feature_names_in_"):
            return rows, drawn.path
        import pandas as pd

        return pd.DataFrame(rows, columns=self._observed_names()).infer_objects(), drawn.path
