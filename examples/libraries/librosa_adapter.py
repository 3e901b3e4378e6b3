"""librosa.sequence.viterbi, which decodes a (states, steps) table of probabilities. Needs `pip install librosa`."""

import librosa

TIMEOUT = 60  # its first call compiles


def viterbi(model, sequence):
    table = model.densities(sequence).T
    path, score = librosa.sequence.viterbi(table, model.transition, p_init=model.start, return_logp=True)
    return path, score.item()
