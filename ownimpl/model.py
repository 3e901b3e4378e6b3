"""The hidden Markov model: every algorithm as a method."""

from collections.abc import Iterable
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from ownimpl import validation
from ownimpl.arrays import Floats, Seed, Values
from ownimpl.batch import Batch, Sequences, Steps
from ownimpl.definition import Definition
from ownimpl.inference import backward, batched, enumeration, sampling
from ownimpl.inference.filtering import Lattice
from ownimpl.priors import Priors, Rules
from ownimpl.results import Decoding, Fit, Sample
from ownimpl.training.baum_welch import BaumWelch
from ownimpl.training.loop import iterate

One = list[Any] | tuple[Any, ...] | Values

_CHECKING_METHODS = {
    "backward": lambda chain, table: backward.reversed_lattice(chain, table).log_likelihood,
    "enumerate": enumeration.enumerated_log_likelihood,
}


class HMM(Definition):
    """An immutable model: `start` (K,), `transition[from][to]`, an emission and, optionally, `end` (K,).

    The first observation comes from `start`, with no transition before it. With `end`, each transition row plus
    its end sums to 1. Training returns a new model.
    """

    @overload
    def log_likelihood(self, sequence: Batch, *, method: str = ..., known_states: Any = ...) -> Floats: ...
    @overload
    def log_likelihood(self, sequence: One, *, method: str = ..., known_states: Any = ...) -> float: ...
    def log_likelihood(self, sequence: Steps, *, method: str = "forward", known_states: Any = None) -> Floats | float:
        """log P(sequence), or -inf if it is impossible. "backward" and "enumerate" reach the same number."""
        evidence = self._evidence_of(sequence, known_states)
        if method == "forward":
            scores = batched.log_likelihoods(self.chain, evidence)
        elif method in _CHECKING_METHODS:
            tables = evidence.batch.split(evidence.table())
            scores = np.array([_CHECKING_METHODS[method](self.chain, table) for table in tables])
        else:
            raise ValueError(f"method is {method!r}, but must be forward, backward or enumerate.")
        return scores if isinstance(sequence, Batch) else float(scores[0])

    @overload
    def viterbi(self, sequence: Batch, *, known_states: Any = ...) -> list[Decoding]: ...
    @overload
    def viterbi(self, sequence: One, *, known_states: Any = ...) -> Decoding: ...
    def viterbi(self, sequence: Steps, *, known_states: Any = None) -> list[Decoding] | Decoding:
        """The most probable path."""
        evidence = self._evidence_of(sequence, known_states)
        paths, scores = batched.best_paths(self.chain, evidence)
        found = list(map(Decoding, evidence.batch.split(paths), scores.tolist(), [self.names] * len(scores)))
        return found if isinstance(sequence, Batch) else found[0]

    @overload
    def posteriors(self, sequence: Batch, *, known_states: Any = ...) -> list[Floats]: ...
    @overload
    def posteriors(self, sequence: One, *, known_states: Any = ...) -> Floats: ...
    def posteriors(self, sequence: Steps, *, known_states: Any = None) -> list[Floats] | Floats:
        """(T, K): P(state at t | the whole sequence)."""
        evidence = self._evidence_of(sequence, known_states)
        rows = batched.posteriors(self.chain, evidence)
        return evidence.batch.split(rows) if isinstance(sequence, Batch) else rows

    def log_alpha(self, sequence: Steps) -> Floats:
        """(T, K): log P(observations up to t, state at t)."""
        return Lattice(self.chain, self.log_densities(sequence)).log_alpha()

    def log_beta(self, sequence: Steps) -> Floats:
        """(T, K): log P(observations after t, and the end if there is one | state at t)."""
        return backward.log_beta(self.chain, self.log_densities(sequence))

    def pair_posteriors(self, sequence: Steps) -> Floats:
        """(T - 1, K, K): P(state i at t, state j at t + 1 | the whole sequence)."""
        evidence = self.evidence(Batch.of_one(sequence))
        following = batched.posteriors(self.chain, evidence)[1:, None, :]
        return np.asarray(Lattice(self.chain, evidence.table()).origins(0, len(following)) * following)

    def expected_transitions(self, sequence: Steps) -> Floats:
        """(K, K): the expected number of moves from each state to each."""
        return batched.expected_counts(self.chain, self.evidence(Batch.of_one(sequence)))[0].transition

    def posterior_decode(self, sequence: Steps) -> Decoding:
        """The most probable state at each step. As a path it may be impossible, and then scores -inf."""
        evidence = self.evidence(Batch.of_one(sequence))
        path = batched.posteriors(self.chain, evidence).argmax(axis=1)
        return Decoding(path, enumeration.path_log_probability(self.chain, evidence.table(), path), self.names)

    def path_log_probability(self, sequence: Steps, path: Iterable[int | str]) -> float:
        """log P(sequence, path)."""
        table = self.log_densities(sequence)
        return enumeration.path_log_probability(self.chain, table, self.names.indices(path, "path", len(table)))

    def sample(self, length: int, seed: Seed = None) -> Sample:
        """Draw a sequence. With `end` it stops at the end event, and `length` is a cap."""
        rng = np.random.default_rng(seed)
        path = sampling.sample_path(self.chain, validation.whole_number("length", length, 1), rng)
        return Sample(self.emission.sample(path, rng), path, self.names, self.emission.alphabet)

    def em_step(
        self,
        sequences: Sequences,
        weights: ArrayLike | None = None,
        known_states: Any = None,
        priors: Priors | None = None,
        frozen: Iterable[str] = (),
        variance_floor: float | None = None,
    ) -> "HMM":
        """One step of Baum-Welch."""
        rules = Rules.checked(priors, frozen, variance_floor)
        _, advance = BaumWelch(self.evidence(sequences, known_states), weights, rules).assess(self)
        return advance()

    def fit(
        self,
        sequences: Sequences,
        max_steps: int = 100,
        tol: float | None = 1e-6,
        *,
        weights: ArrayLike | None = None,
        known_states: Any = None,
        priors: Priors | None = None,
        frozen: Iterable[str] = (),
        variance_floor: float | None = None,
    ) -> "Fit[HMM]":
        """Baum-Welch until the log-likelihood changes by less than `tol`. `tol=None` never stops early."""
        rules = Rules.checked(priors, frozen, variance_floor)
        return iterate(self, BaumWelch(self.evidence(sequences, known_states), weights, rules).assess, max_steps, tol)
