"""ownimpl's algorithms in their readable form, which its compiled kernels are twins of."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

import ownimpl
from ownimpl.core.priors import Rules
from ownimpl.core.probability import log_sum
from ownimpl.fast.batched import chain_of
from ownimpl.inference.backward import backward
from ownimpl.inference.enumeration import path_log_probability
from ownimpl.inference.forward import forward
from ownimpl.inference.smoothing import smooth
from ownimpl.inference.viterbi import viterbi as best_path
from ownimpl.training.baum_welch import maximise
from ownimpl.transitions.process import Counts

if TYPE_CHECKING:
    from collections.abc import Sequence

    from crosscheck.targets.worker.model import AdapterModel, Inputs
    from ownimpl.transitions.chain import Chain

FAMILIES = list(ownimpl.emissions.base.FAMILIES)
TRANSITIONS = ["constant", "logistic", "periodic"]
END = True
MISSING = True
TIMEOUT = 180  # the densities are compiled, on the first calls after installing
PACKAGES = ["hmm-crosscheck", "numpy", "scipy", "numba"]
BRIDGES = {"readable": "ownimpl-readable calls the plain numpy passes in ownimpl.inference on the model's densities."}


def unrolled(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> tuple[Chain, np.ndarray]:
    hmm = ownimpl.HMM.from_dict(model.to_dict())
    evidence = hmm.evidence(ownimpl.Batch.of_one(sequence, inputs))
    return chain_of(hmm.process, evidence), evidence.table()


def log_likelihood(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> float:
    chain, densities = unrolled(model, sequence, inputs)
    rows, offsets = forward(chain, densities)
    return log_sum(rows[-1] + chain.log_end) + offsets[-1]


def log_alpha(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> np.ndarray:
    rows, offsets = forward(*unrolled(model, sequence, inputs))
    return rows + offsets[:, None]


def log_beta(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> np.ndarray:
    rows, offsets = backward(*unrolled(model, sequence, inputs))
    return rows + offsets[:, None]


def posteriors(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> np.ndarray:
    return smooth(*unrolled(model, sequence, inputs))[0]


def expected_transitions(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> np.ndarray:
    return smooth(*unrolled(model, sequence, inputs))[1].sum(axis=0)


def viterbi(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> tuple[np.ndarray, float]:
    chain, densities = unrolled(model, sequence, inputs)
    path = best_path(chain, densities)
    return path, path_log_probability(chain, densities, path)


def em_step(model: AdapterModel, sequences: Sequence[np.ndarray], inputs: Inputs = None) -> ownimpl.HMM:
    hmm = ownimpl.HMM.from_dict(model.to_dict())
    evidence = hmm.evidence(sequences, None, inputs)
    tables, whole = evidence.batch.split(evidence.table()), hmm.process.over(evidence.timeline, 0, len(evidence.values))
    gammas, xis = zip(*(smooth(chain_of(hmm.process, evidence, n), table) for n, table in enumerate(tables)))
    moves, steps = (
        np.zeros(whole.matrices.shape),
        np.delete(np.arange(len(evidence.values)), evidence.batch.offsets[:-1]),
    )
    np.add.at(moves, whole.matrix_at(steps), np.concatenate(xis))
    starts, ends = (np.sum([gamma[step] for gamma in gammas], axis=0) for step in (0, -1))
    statistics = evidence.statistics(0, len(evidence.values), np.concatenate(gammas))
    return maximise(hmm, evidence, Counts(starts, hmm.process.transitions.tally(moves), ends, statistics), Rules())
