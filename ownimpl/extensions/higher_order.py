"""Hidden Markov models in which a state depends on the last k."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Floats, KnownStates, Paths, Seed, Setting
from ownimpl.core.batch import Batch, Sequences, Steps
from ownimpl.core.immutable import Immutable, lazy
from ownimpl.core.priors import Rules
from ownimpl.core.results import Decoding, Fit, Sample
from ownimpl.core.timeline import Inputs
from ownimpl.emissions.base import Emission, check_emission
from ownimpl.emissions.evidence import Evidence
from ownimpl.extensions.histories import Histories, HistoryEvidence
from ownimpl.fast import batched
from ownimpl.inference.sampling import Draws
from ownimpl.training import baum_welch
from ownimpl.training.loop import Assessment, iterate
from ownimpl.training.supervised import emission_counts, read_paths
from ownimpl.transitions.markov_chain import MarkovChain
from ownimpl.transitions.process import Counts, maximise_rows


class HigherOrderHMM(Immutable):
    """A hidden `MarkovChain(start, transitions)` and an emission. Its methods mean what `HMM`'s do."""

    def __init__(
        self,
        start: ArrayLike,
        transitions: Sequence[ArrayLike],
        emission: Emission,
        *,
        states: Iterable[str] | None = None,
    ) -> None:
        markov = self.markov = MarkovChain(start, transitions, states)
        check_emission(emission, markov.size)
        self.start, self.transitions, self.emission = markov.start, markov.transitions, emission
        self.order, self.states = markov.order, markov.states

    @lazy
    def _histories(self) -> Histories:
        return Histories(self.markov)

    def _with(self, tables: Sequence[Floats], emission: Emission) -> Self:
        return type(self)(tables[0], list(tables[1:]), emission, states=self.states)

    def _evidence(self, given: Steps | Batch, known_states: KnownStates, inputs: Inputs) -> HistoryEvidence:
        return HistoryEvidence(
            Evidence.of(self.emission, self.markov.names, given, known_states, inputs), self._histories
        )

    def log_likelihood(
        self, sequence: Steps | Batch, *, known_states: KnownStates = None, inputs: Inputs = None
    ) -> Any:
        scores = batched.log_likelihoods(self._histories.process, self._evidence(sequence, known_states, inputs))
        return scores if isinstance(sequence, Batch) else float(scores[0])

    def viterbi(self, sequence: Steps | Batch, *, known_states: KnownStates = None, inputs: Inputs = None) -> Any:
        evidence = self._evidence(sequence, known_states, inputs)
        histories, scores = batched.best_paths(self._histories.process, evidence)
        paths = evidence.batch.split(histories % self.markov.size)
        found = [Decoding(path, score, self.markov.names) for path, score in zip(paths, scores.tolist(), strict=True)]
        return found if isinstance(sequence, Batch) else found[0]

    def posteriors(self, sequence: Steps | Batch, *, known_states: KnownStates = None, inputs: Inputs = None) -> Any:
        evidence = self._evidence(sequence, known_states, inputs)
        rows = evidence.by_last_state(batched.posteriors(self._histories.process, evidence))
        return evidence.batch.split(rows) if isinstance(sequence, Batch) else rows

    def sample(
        self, length: int, seed: Seed = None, *, inputs: Inputs = None, given: ArrayLike | None = None
    ) -> Sample:
        rng, draws = np.random.default_rng(seed), Draws(self.emission, length, inputs, self.emission.input_count, given)
        path = self.markov.sample(length - self.emission.lags, rng)
        return Sample(draws.observations(path, rng), path, self.markov.names, self.emission.alphabet)

    def supervised(
        self,
        sequences: Sequences,
        paths: Paths,
        pseudocount: float = 0.0,
        variance_floor: ArrayLike | None = None,
        *,
        inputs: Inputs = None,
    ) -> Self:
        rules = Rules.checked(None, (), variance_floor, pseudocount)
        evidence = Evidence.read(self.emission, self.markov.names, sequences, None, inputs)
        baum_welch.checked_rules([], self.emission, rules)
        path = read_paths(paths, self.markov.names, evidence.batch)
        markov = self.markov.supervised(evidence.batch.split(path), pseudocount)
        return self._with(markov.tables, baum_welch.maximise_emission(evidence, emission_counts(evidence, path), rules))

    def _assess(self, training: baum_welch.BaumWelch) -> Assessment["HigherOrderHMM"]:
        evidence = HistoryEvidence(training.evidence.under(self.emission), self._histories)

        def update(counts: Counts) -> HigherOrderHMM:
            parts = zip(self._histories.tables(counts), self.markov.tables, strict=True)
            tables = [
                maximise_rows("transition" if memory else "start", used, old, training.rules)
                for memory, (used, old) in enumerate(parts)
            ]
            return self._with(tables, baum_welch.maximise_emission(evidence, counts.emission, training.rules))

        return training.expect(self._histories.process, evidence, update)

    def _training(
        self,
        sequences: Sequences,
        weights: ArrayLike | None = None,
        known_states: KnownStates = None,
        inputs: Inputs = None,
        **rules: Setting,
    ) -> baum_welch.BaumWelch:
        evidence = Evidence.read(self.emission, self.markov.names, sequences, known_states, inputs)
        return baum_welch.BaumWelch(self._histories.process, evidence, weights, Rules.checked(**rules))

    def em_step(self, sequences: Sequences, **options: Setting) -> "HigherOrderHMM":
        """One step of Baum-Welch, with the keywords of `HMM.em_step`."""
        return self._assess(self._training(sequences, **options)).advance()

    def fit(
        self, sequences: Sequences, max_steps: int = 100, tol: float | None = 1e-6, **options: Setting
    ) -> Fit["HigherOrderHMM"]:
        training = self._training(sequences, **options)
        return iterate(self, lambda model: model._assess(training), max_steps, tol, training.unit)
