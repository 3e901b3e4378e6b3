"""nltk.tag.hmm, which works on labels and in log base 2. Needs `pip install nltk`."""

import math

from nltk.probability import DictionaryConditionalProbDist, DictionaryProbDist
from nltk.tag.hmm import HiddenMarkovModelTagger

DTYPE = "float32"  # its cached tables and its Viterbi trellis are float32 arrays


def _tagger(model):
    def conditional(rows):
        return DictionaryConditionalProbDist({state: DictionaryProbDist(row) for state, row in rows.items()})

    tables = model.by_label
    return HiddenMarkovModelTagger(
        model.emission.symbols,
        model.states,
        conditional(tables.transition),
        conditional(tables.emission),
        DictionaryProbDist(tables.start),
    )


def log_likelihood(model, sequence):
    return _tagger(model).log_probability([(symbol, None) for symbol in model.labels(sequence)]) * math.log(2)


def viterbi(model, sequence):
    return _tagger(model).best_path(model.labels(sequence))
