"""The hidden Markov model. Each method checks its input, and calls one algorithm."""

import math
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Fields, Floats, Ints, KnownStates, Paths, Seed, Values
from ownimpl.core import storage, validation
from ownimpl.core.batch import Batch, Sequences, Steps
from ownimpl.core.errors import UnsupportedError
from ownimpl.core.immutable import Immutable
from ownimpl.core.labels import Names
from ownimpl.core.parameters import nested
from ownimpl.core.priors import PLAIN, Priors, Rules
from ownimpl.core.probability import exact_sum
from ownimpl.core.results import Decoding, Fit, Sample
from ownimpl.core.timeline import Inputs
from ownimpl.emissions.base import Emission, check_emission
from ownimpl.emissions.densities import SplitDensities
from ownimpl.emissions.evidence import Evidence
from ownimpl.emissions.registry import emission_from_dict
from ownimpl.fast import batched, short
from ownimpl.fast.batched import chain_of, log_likelihoods
from ownimpl.fast.lattice import Lattice, backward_log_likelihood, log_beta
from ownimpl.inference import enumeration, forecast, residuals, sampling
from ownimpl.inference.fixed_lag import fixed_lag
from ownimpl.inference.n_best import n_best
from ownimpl.inference.posterior_sampling import sample_paths
from ownimpl.inference.stationary import stationary
from ownimpl.inference.streaming import Stream
from ownimpl.training import gradient, viterbi_training
from ownimpl.training.baum_welch import BaumWelch, checked_rules, maximise
from ownimpl.training.drafts import Drafts, short_step
from ownimpl.training.loop import iterate
from ownimpl.training.standard_errors import standard_errors
from ownimpl.training.supervised import path_counts, read_paths
from ownimpl.transitions.base import Transitions
from ownimpl.transitions.chain import Chain
from ownimpl.transitions.process import Process

One = Sequence[object] | Values

_CHECKING_METHODS = {"backward": backward_log_likelihood, "enumerate": enumeration.enumerated_log_likelihood}


class HMM(Immutable):
    """An immutable model: `start` (K,), `transition[from][to]`, an emission and, optionally, `end` (K,).

    The first observation comes from `start`, with no transition before it. With `end`, each transition row plus
    its end sums to 1. Training returns a new model. `transition` may also be `Logistic` or `Periodic`, and a model
    that reads inputs takes them as `inputs=` in every call.
    """

    process: Process
    emission: Emission
    names: Names
    input_count: int

    def __init__(
        self,
        start: ArrayLike,
        transition: ArrayLike | Transitions,
        emission: Emission,
        *,
        end: ArrayLike | None = None,
        states: Iterable[str] | None = None,
    ) -> None:
        process = Process.checked(start, transition, end)
        self._hold(process, emission, Names("state", process.size, validation.labels("states", states, process.size)))

    def _hold(self, process: Process, emission: Emission, names: Names) -> None:
        check_emission(emission, process.size)
        counts = process.transitions.input_count, emission.input_count
        if all(counts) and counts[0] != counts[1]:
            raise ValueError(
                f"the transitions read {counts[0]} input(s) and the emission {counts[1]}, but both read the same ones."
            )
        vars(self).update(process=process, emission=emission, names=names, input_count=max(counts))

    @property
    def start(self) -> Floats:
        return self.process.start

    @property
    def transition(self) -> Any:
        return self.process.tables().get("transition", self.process.transitions)

    @property
    def end(self) -> Floats | None:
        return self.process.end

    @property
    def states(self) -> tuple[str, ...] | None:
        return self.names.labels

    def with_parameters(self, process: Process, emission: Emission) -> Self:
        """A model with the same states and other parameters."""
        model = object.__new__(type(self))
        model._hold(process, emission, self.names)
        return model

    def evidence(self, sequences: Sequences, known_states: KnownStates = None, inputs: Inputs = None) -> Evidence:
        return Evidence.read(self.emission, self.names, sequences, known_states, inputs, self.input_count)

    def _one_or_many(self, given: Steps | Batch, known_states: KnownStates, inputs: Inputs) -> Evidence:
        return Evidence.of(self.emission, self.names, given, known_states, inputs, self.input_count)

    def _one(
        self, sequence: Steps, inputs: Inputs, known_states: KnownStates = None, ahead: int = 0
    ) -> tuple[Chain, Evidence]:
        evidence = self.evidence(
            Batch.of_one(sequence, inputs, ahead), None if known_states is None else [known_states]
        )
        return chain_of(self.process, evidence, ahead=ahead), evidence

    def log_densities(self, sequence: Steps, *, inputs: Inputs = None) -> Floats:
        """(T, K): the log density of each observation in each state."""
        return self._one(sequence, inputs)[1].table()

    def to_dict(self) -> Fields:
        fields: Fields = {"start": self.start.tolist(), "transition": self.process.transitions.to_json()}
        if self.end is not None:
            fields["end"] = self.end.tolist()
        if self.states is not None:
            fields["states"] = list(self.states)
        return fields | {"emission": self.emission.to_dict()}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        validation.require_keys("the model", fields, ("start", "transition", "emission"), ("end", "states"))
        return cls(**{**fields, "emission": emission_from_dict(fields["emission"])})

    def save(self, path: str | PathLike[str]) -> None:
        storage.write_json(Path(path), self.to_dict())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        try:
            return cls.from_dict(storage.read_json(Path(path)))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def __repr__(self) -> str:
        ending = "" if self.end is None else ", with end"
        return f"<{type(self).__name__}: {self.process.size} states, {type(self.emission).__name__}{ending}>"

    # Inference

    @overload
    def log_likelihood(
        self, sequence: Batch, *, method: str = ..., known_states: KnownStates = ..., inputs: Inputs = ...
    ) -> Floats: ...
    @overload
    def log_likelihood(
        self, sequence: One, *, method: str = ..., known_states: KnownStates = ..., inputs: Inputs = ...
    ) -> float: ...
    def log_likelihood(
        self, sequence: Steps, *, method: str = "forward", known_states: KnownStates = None, inputs: Inputs = None
    ) -> Floats | float:
        """log P(sequence), or -inf if it is impossible. "backward" and "enumerate" reach the same number."""
        is_plain = known_states is None and inputs is None and method == "forward"
        if is_plain and (score := short.log_likelihood(self.process, self.emission, sequence)) is not None:
            return score
        evidence = self._one_or_many(sequence, known_states, inputs)
        if method == "forward":
            scores = batched.log_likelihoods(self.process, evidence)
        elif method in _CHECKING_METHODS:
            tables = enumerate(evidence.batch.split(evidence.table()))
            scores = np.array(
                [_CHECKING_METHODS[method](chain_of(self.process, evidence, n), table) for n, table in tables]
            )
        else:
            raise ValueError(f"method is {method!r}, but must be forward, backward or enumerate.")
        return scores if isinstance(sequence, Batch) else float(scores[0])

    @overload
    def viterbi(self, sequence: Batch, *, known_states: KnownStates = ..., inputs: Inputs = ...) -> list[Decoding]: ...
    @overload
    def viterbi(self, sequence: One, *, known_states: KnownStates = ..., inputs: Inputs = ...) -> Decoding: ...
    def viterbi(
        self, sequence: Steps, *, known_states: KnownStates = None, inputs: Inputs = None
    ) -> list[Decoding] | Decoding:
        """The most probable path."""
        if known_states is None and inputs is None and (best := short.best_path(self.process, self.emission, sequence)):
            return Decoding(*best, self.names)
        evidence = self._one_or_many(sequence, known_states, inputs)
        paths, scores = batched.best_paths(self.process, evidence)
        found = list(map(Decoding, evidence.batch.split(paths), scores.tolist(), [self.names] * len(scores)))
        return found if isinstance(sequence, Batch) else found[0]

    @overload
    def posteriors(self, sequence: Batch, *, known_states: KnownStates = ..., inputs: Inputs = ...) -> list[Floats]: ...
    @overload
    def posteriors(self, sequence: One, *, known_states: KnownStates = ..., inputs: Inputs = ...) -> Floats: ...
    def posteriors(
        self, sequence: Steps, *, known_states: KnownStates = None, inputs: Inputs = None
    ) -> list[Floats] | Floats:
        """(T, K): P(state at t | the whole sequence)."""
        is_plain = known_states is None and inputs is None
        if is_plain and (rows := short.posteriors(self.process, self.emission, sequence)) is not None:
            return rows
        evidence = self._one_or_many(sequence, known_states, inputs)
        rows = batched.posteriors(self.process, evidence)
        return evidence.batch.split(rows) if isinstance(sequence, Batch) else rows

    def log_alpha(self, sequence: Steps, *, inputs: Inputs = None) -> Floats:
        """(T, K): log P(observations up to t, state at t)."""
        chain, evidence = self._one(sequence, inputs)
        lattice = Lattice(chain, SplitDensities(evidence.table()))
        with np.errstate(over="ignore"):
            return np.asarray(lattice.relative() + lattice.scales()[:, None])

    def log_beta(self, sequence: Steps, *, inputs: Inputs = None) -> Floats:
        """(T, K): log P(observations after t, and the end if there is one | state at t)."""
        chain, evidence = self._one(sequence, inputs)
        return log_beta(chain, evidence.table())

    def pair_posteriors(self, sequence: Steps, *, inputs: Inputs = None) -> Floats:
        """(T - 1, K, K): P(state i at t, state j at t + 1 | the whole sequence)."""
        chain, evidence = self._one(sequence, inputs)
        following = batched.posteriors(self.process, evidence)[1:, None, :]
        return np.asarray(Lattice.of(chain, evidence).origins(0, len(following)) * following)

    def expected_transitions(self, sequence: Steps, *, inputs: Inputs = None) -> Floats:
        """(K, K): the expected number of moves from each state to each."""
        moves = batched.expected_counts(self.process, self._one(sequence, inputs)[1], emission=False)[0].moves
        return np.reshape(moves, (-1, self.process.size, self.process.size)).sum(axis=0)

    def posterior_decode(self, sequence: Steps, *, inputs: Inputs = None) -> Decoding:
        """The most probable state at each step. As a path it may be impossible, and then scores -inf."""
        chain, evidence = self._one(sequence, inputs)
        path = batched.posteriors(self.process, evidence).argmax(axis=1)
        return Decoding(path, enumeration.path_log_probability(chain, evidence.table(), path), self.names)

    def path_log_probability(self, sequence: Steps, path: Iterable[int | str], *, inputs: Inputs = None) -> float:
        """log P(sequence, path)."""
        chain, evidence = self._one(sequence, inputs)
        return enumeration.path_log_probability(
            chain, evidence.table(), self.names.indices(path, "path", len(evidence.values))
        )

    def _lattice(self, sequence: Steps, inputs: Inputs, has_ended: bool) -> tuple[Lattice, Evidence]:
        chain, evidence = self._one(sequence, inputs)
        return Lattice.of(chain if has_ended else chain.endless, evidence).possible(self.emission.lags), evidence

    def filter(self, sequence: Steps, *, inputs: Inputs = None) -> Floats:
        """(T, K): P(state at t | observations up to t)."""
        return self._lattice(sequence, inputs, has_ended=False)[0].filtered()

    def fixed_lag(self, sequence: Steps, lag: int, *, inputs: Inputs = None) -> Floats:
        """(T, K): P(state at t | observations up to t + lag)."""
        return fixed_lag(self._lattice(sequence, inputs, has_ended=False)[0], validation.whole_number("lag", lag, 0))

    def stream(self) -> Stream:
        """A filter that takes one observation at a time."""
        return Stream(self)

    def _log_forecast(self, sequence: Steps, horizon: int, inputs: Inputs) -> Floats:
        horizon = validation.whole_number("horizon", horizon, 1)
        return forecast.log_state_forecast(*self._one(sequence, inputs, ahead=horizon), horizon)

    def forecast(self, sequence: Steps, horizon: int, *, inputs: Inputs = None) -> Floats:
        """(horizon, K): the distribution of the state 1, 2, ... steps after the sequence. Inputs cover those too."""
        return np.exp(self._log_forecast(sequence, horizon, inputs))

    def forecast_log_density(self, sequence: Steps, values: Steps, horizon: int, *, inputs: Inputs = None) -> Floats:
        """(horizon, len(values)): the log density of each candidate observation 1, 2, ... steps ahead."""
        log_states = self._log_forecast(sequence, horizon, inputs)
        past = Batch.of_one(sequence, inputs, horizon)
        return forecast.log_density_forecast(log_states, forecast.candidate_densities(self, past, values))

    def stationary(self, *, inputs: ArrayLike | None = None) -> Floats:
        """(K,): the distribution that a transition leaves unchanged. An error if there are several.

        Logistic transitions have one for each row of inputs, if that row were to hold for ever.
        """
        return stationary(self.process, inputs)

    def sample_paths(self, sequence: Steps, count: int, seed: Seed = None, *, inputs: Inputs = None) -> Ints:
        """(count, T): paths drawn from P(path | sequence)."""
        lattice, _ = self._lattice(sequence, inputs, has_ended=True)
        return sample_paths(lattice, validation.whole_number("count", count, 1), np.random.default_rng(seed))

    def n_best(self, sequence: Steps, n: int, *, inputs: Inputs = None) -> list[Decoding]:
        """The n most probable paths, best first; fewer if fewer are possible."""
        found = n_best(*self._one(sequence, inputs), validation.whole_number("n", n, 1))
        return [Decoding(path, score, self.names) for path, score in found]

    def sample(
        self, length: int, seed: Seed = None, *, inputs: Inputs = None, given: ArrayLike | None = None
    ) -> Sample:
        """Draw a sequence. With `end` it stops at the end event, and `length` is a cap.

        With L lags, the first L of its steps are `given`, or zeros.
        """
        rng, draws = np.random.default_rng(seed), sampling.Draws(self.emission, length, inputs, self.input_count, given)
        path = sampling.sample_path(self.process, draws.timeline, rng)
        return Sample(draws.observations(path, rng), path, self.names, self.emission.alphabet)

    def pseudo_residuals(self, sequence: Steps, *, kind: str = "forecast", inputs: Inputs = None) -> Floats:
        """(T, D), standard normal if the model is right. A "forecast" one is given the steps before, and an "ordinary"
        one all the other steps.
        """
        if kind not in ("forecast", "ordinary"):
            raise ValueError(f"kind is {kind!r}, but must be forecast or ordinary.")
        if kind == "ordinary" and self.emission.lags:
            raise UnsupportedError(
                "an ordinary pseudo-residual is not supported with lags: later steps hold the value."
            )
        lattice, evidence = self._lattice(sequence, inputs, has_ended=kind == "ordinary")
        tails = self.emission.tails(evidence.observations())
        return residuals.pseudo_residuals(residuals.log_state_chances(lattice, kind == "ordinary"), tails)

    # Training and model selection

    def _training(
        self, sequences: Sequences, inputs: Inputs, weights: ArrayLike | None, known_states: KnownStates, rules: Rules
    ) -> BaumWelch:
        return BaumWelch(self.process, self.evidence(sequences, known_states, inputs), weights, rules)

    def em_step(
        self,
        sequences: Sequences,
        weights: ArrayLike | None = None,
        known_states: KnownStates = None,
        priors: Priors | None = None,
        frozen: Iterable[str] = (),
        variance_floor: ArrayLike | None = None,
        *,
        inputs: Inputs = None,
    ) -> Self:
        """One step of Baum-Welch."""
        rules = Rules.checked(priors, frozen, variance_floor)
        is_plain = rules is PLAIN and weights is None and known_states is None and inputs is None
        if is_plain and type(sequences) is list and len(sequences) == 1 and (model := short_step(self, sequences[0])):
            return model
        return Drafts(self, self._training(sequences, inputs, weights, known_states, rules)).step()

    def fit(
        self,
        sequences: Sequences,
        max_steps: int = 100,
        tol: float | None = 1e-6,
        *,
        inputs: Inputs = None,
        weights: ArrayLike | None = None,
        known_states: KnownStates = None,
        priors: Priors | None = None,
        frozen: Iterable[str] = (),
        variance_floor: ArrayLike | None = None,
    ) -> Fit[Self]:
        """Baum-Welch until the log-likelihood changes by less than `tol` times the mean weight, if `tol` is given."""
        training = self._training(
            sequences, inputs, weights, known_states, Rules.checked(priors, frozen, variance_floor)
        )
        return Drafts(self, training).fit(max_steps, tol)

    def supervised(
        self,
        sequences: Sequences,
        paths: Paths,
        pseudocount: float = 0.0,
        variance_floor: ArrayLike | None = None,
        *,
        inputs: Inputs = None,
    ) -> Self:
        """A model shaped like this one, counted from known paths. A row with no count keeps its values."""
        evidence, rules = self.evidence(sequences, None, inputs), Rules.checked(None, (), variance_floor, pseudocount)
        checked_rules(self.process.paths, self.emission, rules)
        counts = path_counts(self.process, evidence, read_paths(paths, self.names, evidence.batch))
        return maximise(self, evidence, counts, rules)

    def viterbi_step(
        self,
        sequences: Sequences,
        pseudocount: float = 0.0,
        variance_floor: ArrayLike | None = None,
        *,
        inputs: Inputs = None,
    ) -> Self:
        """`supervised` on the Viterbi paths."""
        rules = Rules.checked(None, (), variance_floor, pseudocount)
        return viterbi_training.assess(self, self.evidence(sequences, None, inputs), rules).advance()

    def fit_viterbi(
        self,
        sequences: Sequences,
        max_steps: int = 100,
        tol: float | None = 1e-6,
        *,
        inputs: Inputs = None,
        pseudocount: float = 0.0,
        variance_floor: ArrayLike | None = None,
    ) -> Fit[Self]:
        """Repeat `viterbi_step`. The history is the total log probability of the best paths."""
        evidence, rules = self.evidence(sequences, None, inputs), Rules.checked(None, (), variance_floor, pseudocount)
        return iterate(self, lambda model: viterbi_training.assess(model, evidence, rules), max_steps, tol)

    def gradient(
        self,
        sequences: Sequences,
        *,
        inputs: Inputs = None,
        weights: ArrayLike | None = None,
        known_states: KnownStates = None,
    ) -> Fields:
        """The derivative of the total log-likelihood in each entry of `to_dict()`, with the others held fixed."""
        training = self._training(sequences, inputs, weights, known_states, Rules())
        return nested(gradient.gradient(self, training.evidence, training.weights)[1])

    def fit_gradient(
        self,
        sequences: Sequences,
        max_steps: int = 500,
        tol: float | None = 1e-6,
        *,
        inputs: Inputs = None,
        weights: ArrayLike | None = None,
        known_states: KnownStates = None,
        frozen: Iterable[str] = (),
    ) -> Fit[Self]:
        """Maximise the log-likelihood with L-BFGS, until its slope for each step of data is below `tol`."""
        training = self._training(sequences, inputs, weights, known_states, Rules.checked(frozen=frozen))
        return gradient.ascend(self, training, max_steps, tol)

    def standard_errors(
        self,
        sequences: Sequences,
        *,
        inputs: Inputs = None,
        weights: ArrayLike | None = None,
        known_states: KnownStates = None,
        frozen: Iterable[str] = (),
    ) -> Fields:
        """Of each entry of `to_dict()`, for a model that was fitted to these data. NaN where an entry is not free."""
        training = self._training(sequences, inputs, weights, known_states, Rules.checked(frozen=frozen))
        return nested(standard_errors(gradient.Neighbourhood(self, training)))

    def free_parameters(self) -> int:
        """The number of parameters, less one for each sum to 1. Zeros count as free."""
        return self.process.free_parameters() + self.emission.free_parameters()

    def aic(self, sequences: Sequences, *, inputs: Inputs = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2 * self.free_parameters() - 2 * exact_sum(
            log_likelihoods(self.process, self.evidence(sequences, None, inputs))
        )

    def bic(self, sequences: Sequences, *, inputs: Inputs = None) -> float:
        """The Bayesian information criterion, where n is the number of steps with a state and an observed value."""
        evidence = self.evidence(sequences, None, inputs)
        steps = int(self.emission.observed(evidence.observations()).sum())
        if not steps:
            raise ValueError("every step is missing, but BIC needs at least one observation.")
        return math.log(steps) * self.free_parameters() - 2 * exact_sum(log_likelihoods(self.process, evidence))
