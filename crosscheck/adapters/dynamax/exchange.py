"""Models from dynamax's parameters."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest

import numpy as np
from dynamax import hidden_markov_model as dynamax

from crosscheck.adapters.dynamax import recording
from crosscheck.spec.model import Model
from crosscheck.spec.tables import Floats, Json
from crosscheck.user_data.objects import Use, as_json


def read(parameters: dynamax.HMMParameterSet) -> Json:
    return as_json(recording.model_of, parameters)


def uses(
    copy: dynamax.HMMParameterSet, sequences: Sequence[np.ndarray], steps: int, inputs: Sequence[Floats] = ()
) -> Iterator[Use]:
    """Through the class that the parameters are for. Its priors are not among them, so training is left out."""
    model, name = Model(read(copy)), recording.class_name(copy)
    sizes = model.tables[model.family.location.name].shape
    if model.family.has_axis("symbols"):
        sizes = (sizes[0], 1, sizes[1])
    if model.input_count:
        sizes = (sizes[0], model.input_count, sizes[1])
    if name == "LowRankGaussianHMM":
        sizes = copy.emissions.cov_low_rank_factors.shape
    for sequence, table in zip_longest(sequences, inputs):
        trials = [int(np.nansum(sequence[0]))] if name == "MultinomialHMM" else []
        hmm = getattr(dynamax, name)(*(sizes[:1] if name == "GammaHMM" else sizes), *trials)
        data = sequence.reshape(len(sequence), *hmm.emission_shape)
        methods = {"log_likelihood": "marginal_log_prob", "posteriors": "smoother", "viterbi": "most_likely_states"}
        yield from ((check, partial(getattr(hmm, method), copy, data, table)) for check, method in methods.items())
