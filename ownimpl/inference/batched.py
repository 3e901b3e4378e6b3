"""Likelihoods, paths, posteriors and expected counts for a whole batch, through the compiled kernels."""

from typing import Any, NamedTuple

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.chain import Chain
from ownimpl.errors import ImpossibleSequenceError
from ownimpl.evidence import Evidence, Group
from ownimpl.kernels import log_space, viterbi


class Counts(NamedTuple):
    """How often each parameter was used, in expectation or along given paths."""

    start: Floats
    transition: Floats
    end: Floats
    emission: Any

    def exits(self, chain: Chain) -> Floats:
        return self.transition if chain.end is None else np.column_stack([self.transition, self.end])


def _log_forward(chain: Chain, evidence: Evidence, group: Group, rows: int) -> tuple[Floats, Floats, Ints]:
    count = len(group.offsets) - 1
    logs, peaks = np.empty((rows, chain.size, 2)), np.empty(rows)
    totals, lived = np.zeros((count, 2)), np.zeros(count, dtype=np.int64)
    for first, stop in evidence.blocks(group):
        table = evidence.table(first, stop)
        log_space.forward(
            chain.log_start, *chain.arcs, table, first - group.first, group.offsets, logs, totals, lived, peaks
        )
    return totals.sum(axis=1), logs, lived


def _refuse_impossible(chain: Chain, evidence: Evidence, group: Group, impossible: Any) -> None:
    if impossible.any():
        sequence = group.sequences.start + int(impossible.argmax())
        alone = evidence.group(sequence, sequence + 1)
        raise ImpossibleSequenceError(
            sequence, int(_log_forward(chain, evidence, alone, 2)[2][0]), alone.stop - alone.first
        )


def log_likelihoods(chain: Chain, evidence: Evidence) -> Floats:
    return np.concatenate([_log_forward(chain, evidence, group, 2)[0] for group in evidence.groups()])


def best_paths(chain: Chain, evidence: Evidence) -> tuple[Ints, Floats]:
    path, totals = np.empty(len(evidence.values), dtype=np.int64), np.zeros((len(evidence.batch), 2))
    for group in evidence.groups():
        scores, came_from = np.empty(chain.size), np.empty((group.stop - group.first, chain.size), dtype=np.int32)
        for first, stop in evidence.blocks(group):
            viterbi.decode(
                chain.log_start,
                chain.log_transition,
                chain.log_end,
                evidence.table(first, stop),
                first - group.first,
                group.offsets,
                scores,
                came_from,
                totals[group.sequences],
                path[group.first : group.stop],
            )
        _refuse_impossible(chain, evidence, group, totals[group.sequences, 0] == -np.inf)
    return path, totals.sum(axis=1)


def _smooth(chain: Chain, evidence: Evidence, group: Group, weights: Floats, out: Floats) -> tuple[Floats, Floats]:
    scores, logs, _ = _log_forward(chain, evidence, group, len(out))
    _refuse_impossible(chain, evidence, group, (scores == -np.inf) & (weights > 0))
    moves = np.zeros((chain.size, chain.size))
    log_space.smooth(*chain.arcs, logs, group.offsets, weights, out, moves)
    return scores, moves


def posteriors(chain: Chain, evidence: Evidence) -> Floats:
    out, weights = np.empty((len(evidence.values), chain.size)), np.ones(len(evidence.batch))
    for group in evidence.groups():
        _smooth(chain, evidence, group, weights[group.sequences], out[group.first : group.stop])
    return out


def expected_counts(
    chain: Chain, evidence: Evidence, weights: Floats | None = None, emission: bool = True
) -> tuple[Counts, Floats]:
    """The E-step: the weighted counts, and each sequence's log-likelihood."""
    weights = np.ones(len(evidence.batch)) if weights is None else weights.copy()
    parts, scores, statistics = [], [], []
    for group in evidence.groups():
        gamma = np.empty((group.stop - group.first, chain.size))
        score, moves = _smooth(chain, evidence, group, weights[group.sequences], gamma)
        for first, stop in evidence.blocks(group) if emission else ():
            statistics.append(evidence.statistics(first, stop, gamma[first - group.first : stop - group.first]))
        parts.append((gamma[group.offsets[:-1]].sum(axis=0), moves, gamma[group.offsets[1:] - 1].sum(axis=0)))
        scores.append(score)
    start, moves, end = (np.sum(part, axis=0) for part in zip(*parts, strict=True))
    return Counts(start, moves, end, evidence.emission.merge(statistics) if emission else None), np.concatenate(scores)
