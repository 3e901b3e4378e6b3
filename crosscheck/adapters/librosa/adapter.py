"""librosa.sequence.viterbi, which decodes a (states, steps) table of probabilities."""

from __future__ import annotations

from typing import TYPE_CHECKING

import librosa
import numpy as np

if TYPE_CHECKING:
    from crosscheck.targets.worker.model import AdapterModel

FAMILIES = ["categorical", "bernoulli", "multinomial", "poisson", "negative_binomial"]
TIMEOUT = 180  # its first call compiles
PACKAGES = ["librosa", "numpy", "numba"]
BRIDGES = {
    "emissions": "It has none, so crosscheck supplies the table of probabilities. It refuses an entry above 1, "
    "which a density can be, so only the discrete families are asked."
}


def viterbi(model: AdapterModel, sequence: np.ndarray) -> object:
    logs = model.log_densities(sequence)
    if (np.exp(logs[np.isfinite(logs)]) < np.finfo(float).tiny).any():
        raise NotImplementedError("it takes plain probabilities, and these are too small for a float")
    path, score = librosa.sequence.viterbi(np.exp(logs).T, model.transition, p_init=model.start, return_logp=True)
    return path, score.item()
