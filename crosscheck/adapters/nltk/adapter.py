"""nltk.tag.hmm, which works on labels and in logs of base 2."""

from __future__ import annotations

import math
import pickle
import random
from typing import TYPE_CHECKING, Any

import numpy as np
from nltk.probability import DictionaryConditionalProbDist, DictionaryProbDist, LidstoneProbDist
from nltk.tag.hmm import HiddenMarkovModelTagger, HiddenMarkovModelTrainer, logsumexp2

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, Tables

DTYPE = "float64"
TIMEOUT = 60
PACKAGES = ["nltk", "numpy"]
BRIDGES = {
    "tables": "A DictionaryProbDist for each row, keyed by label. Trained tables are read from private attributes.",
    "logs": "Base 2, converted to natural logs.",
    "path": "best_path_simple(), which works in float64. nltk-defaults judges tag(), which works in float32.",
    "alpha and beta": "From private methods.",
    "posteriors": "No method returns them. They are alpha times beta over the likelihood, as point_entropy() has them.",
    "expected transitions": "From the trainer's private E-step.",
    "exactly k steps": "max_iterations=k and convergence_logprob=0.",
    "pseudocount": "The estimator LidstoneProbDist, or for 0 the default one.",
    "saving": "pickle.",
}
ONLY_IN_FLOAT64 = """log_likelihood log_alpha log_beta posteriors expected_transitions em_step fit supervised sample
round_trip"""


def configure(options: str = "") -> None:
    global DTYPE, BRIDGES
    if options == "none":
        DTYPE, BRIDGES = "float32", {"defaults": "nltk-defaults decodes with tag(), whose tables are float32."}
        globals().update(dict.fromkeys(ONLY_IN_FLOAT64.split()))


def build(model: AdapterModel) -> HiddenMarkovModelTagger:
    def conditional(rows: Tables) -> DictionaryConditionalProbDist:
        return DictionaryConditionalProbDist({state: DictionaryProbDist(row) for state, row in rows.items()})

    tables = model.by_label
    moves, outputs = conditional(tables.transition), conditional(tables.emission)
    return HiddenMarkovModelTagger(
        model.emission.symbols, model.states, moves, outputs, DictionaryProbDist(tables.start)
    )


def read_back(tagger: HiddenMarkovModelTagger, model: AdapterModel) -> AdapterModel:
    def table(rows: Any, columns: list[str]) -> np.ndarray:
        return np.array([[rows[state].prob(column) for column in columns] for state in model.states])

    model.start = np.array([tagger._priors.prob(state) for state in model.states])
    model.transition = table(tagger._transitions, model.states)
    model.emission.probs = table(tagger._outputs, model.emission.symbols)
    return model


def words(model: AdapterModel, sequence: np.ndarray) -> list[str]:
    """A symbol outside the alphabet becomes an unknown word, so that the library is the one to deal with it."""
    known = dict(enumerate(model.emission.symbols))
    return [known.get(symbol, f"unknown {symbol}") for symbol in sequence.tolist()]


def untagged(model: AdapterModel, sequence: np.ndarray) -> list[tuple[str, None]]:
    return [(word, None) for word in words(model, sequence)]


def log_likelihood(model: AdapterModel, sequence: np.ndarray) -> float:
    return build(model).log_probability(untagged(model, sequence)) * math.log(2)


def viterbi(model: AdapterModel, sequence: np.ndarray) -> list[str]:
    if DTYPE == "float32":
        return [state for _, state in build(model).tag(words(model, sequence))]
    return build(model).best_path_simple(words(model, sequence))


def log_alpha(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return build(model)._forward_probability(untagged(model, sequence)) * math.log(2)


def log_beta(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return build(model)._backward_probability(untagged(model, sequence)) * math.log(2)


def posteriors(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    tagger, tokens = build(model), untagged(model, sequence)
    alpha = tagger._forward_probability(tokens)
    return 2 ** (alpha + tagger._backward_probability(tokens) - logsumexp2(alpha[-1]))


def expected_transitions(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    numbers = {symbol: number for number, symbol in enumerate(model.emission.symbols)}
    total, pairs, *_ = HiddenMarkovModelTrainer()._baum_welch_step(untagged(model, sequence), build(model), numbers)
    return 2 ** (pairs - total)


def fit(model: AdapterModel, sequences: Sequence[np.ndarray], steps: int) -> AdapterModel:
    trainer, data = HiddenMarkovModelTrainer(), [untagged(model, sequence) for sequence in sequences]
    trained = trainer.train_unsupervised(data, model=build(model), max_iterations=steps, convergence_logprob=0)
    return read_back(trained, model)


def em_step(model: AdapterModel, sequences: Sequence[np.ndarray]) -> AdapterModel:
    return fit(model, sequences, 1)


def supervised(
    model: AdapterModel, sequences: Sequence[np.ndarray], paths: Sequence[np.ndarray], pseudocount: float
) -> AdapterModel:
    trainer = HiddenMarkovModelTrainer([*model.states], [*model.emission.symbols])
    data = [[*zip(words(model, steps), (model.states[k] for k in path))] for steps, path in zip(sequences, paths)]
    estimator = (lambda counts, bins: LidstoneProbDist(counts, pseudocount, bins)) if pseudocount else None
    return read_back(trainer.train_supervised(data, estimator), model)


def sample(model: AdapterModel, length: int, count: int, seed: int) -> list[tuple[ArrayLike, ArrayLike]]:
    tagger, generator, symbols = build(model), random.Random(seed), model.emission.symbols
    draws = [tagger.random_sample(generator, length) for _ in range(count)]
    return [([symbols.index(word) for word, _ in draw], [model.states.index(tag) for _, tag in draw]) for draw in draws]


def round_trip(model: AdapterModel) -> AdapterModel:
    return read_back(pickle.loads(pickle.dumps(build(model))), model)
