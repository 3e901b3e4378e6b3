"""Maxima over paths."""

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flint import arb

from crosscheck.referee.inference import Lattice


class Prefix(NamedTuple):
    probability: arb
    state: int
    before: "Prefix | None"

    def path(self) -> tuple[int, ...]:
        states, prefix = [self.state], self.before
        while prefix:
            states.append(prefix.state)
            prefix = prefix.before
        return tuple(reversed(states))


def path_probability(lattice: Lattice, path: Sequence[int]) -> arb:
    """P(observations, path)."""
    model, densities = lattice.model, lattice.densities
    probability = model.start[path[0]] * densities[0][path[0]]
    for t in range(1, len(path)):
        probability *= model.transition[path[t - 1]][path[t]] * densities[t][path[t]]
    return probability * model.end[path[-1]]


def best_paths(lattice: Lattice, n: int) -> list[tuple[tuple[int, ...], arb]]:
    """The n most probable paths, best first: Viterbi's recursion, keeping n prefixes for each state."""
    model, densities = lattice.model, lattice.densities

    def best(candidates: Iterable[tuple[arb, Prefix]]) -> list[tuple[arb, Prefix]]:
        # By midpoint: paths whose balls overlap are tied, and either will do.
        possible = (candidate for candidate in candidates if not candidate[0].is_zero())
        return heapq.nlargest(n, possible, key=lambda candidate: candidate[0].mid())

    prefixes = [Prefix(model.start[j] * densities[0][j], j, None) for j in model.states]
    for density in densities[1:]:
        prefixes = [
            Prefix(probability * density[j], j, before)
            for j in model.states
            for probability, before in best((p.probability * model.transition[p.state][j], p) for p in prefixes)
        ]
    ended = best((p.probability * model.end[p.state], p) for p in prefixes)
    return [(prefix.path(), probability) for probability, prefix in ended]
