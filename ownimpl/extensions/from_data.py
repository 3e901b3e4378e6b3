"""Training with no starting model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Floats, Paths, Seed, Setting
from ownimpl.core import validation
from ownimpl.core.batch import Batch, Sequences, as_batch
from ownimpl.core.errors import CollapseError
from ownimpl.core.labels import Names
from ownimpl.core.priors import Priors, Rules
from ownimpl.core.probability import log
from ownimpl.core.results import Fit
from ownimpl.core.timeline import Inputs
from ownimpl.emissions.base import Family
from ownimpl.emissions.categorical import occurring
from ownimpl.emissions.clustering import soft_clusters, softened
from ownimpl.emissions.evidence import Evidence
from ownimpl.emissions.registry import blank_emission
from ownimpl.extensions.remedies import remarks, with_zeros_apart
from ownimpl.model import HMM
from ownimpl.training.baum_welch import checked_rules
from ownimpl.transitions.base import Transitions
from ownimpl.transitions.logistic import Logistic
from ownimpl.transitions.periodic import Periodic
from ownimpl.transitions.topology import Topology


def fit_from_data(
    sequences: Sequences,
    states: int | Iterable[str],
    family: str,
    *,
    inputs: Inputs = None,
    transition: str | None = None,
    period: int | None = None,
    restarts: int = 10,
    seed: Seed = 0,
    topology: Topology | None = None,
    max_steps: int = 500,
    tol: float | None = 1e-6,
    priors: Priors | None = None,
    variance_floor: ArrayLike | None = None,
    progress: bool = False,
    preset: Callable[[HMM], HMM] = lambda guess: guess,
    frozen: Iterable[str] = (),
    **settings: Setting,
) -> Fit[HMM]:
    """Run Baum-Welch from `restarts` seeded guesses, and return the run that ends highest.

    `settings` shape the emission, and `transition` is "constant", "logistic" or "periodic". A run that collapses is
    dropped. If all do, they are run again with a floor under the variances. The result's `notes` say what was done.
    `preset` may edit each guess before it is trained.
    """
    batch, names = as_batch(sequences, inputs, any_width=family != "categorical"), Names.given("state", states)
    if topology is not None and not (isinstance(topology, Topology) and len(topology.start) == names.count):
        raise ValueError(f"topology must be a Topology of {names.count} states, such as left_to_right({names.count}).")
    blank, notes = with_zeros_apart(blank_emission({"family": family, **settings}, names.count, batch), batch)
    kind = _Kind.chosen(transition, period, blank, batch)
    restarts = validation.whole_number("restarts", restarts, 1)
    search = _Search(batch, names, blank, kind, topology, restarts, progress, preset, tuple(frozen))
    rules, rng = Rules.checked(priors, (), variance_floor), np.random.default_rng(seed)
    fits, collapses = search.run(rules, rng, max_steps, tol)
    if not fits and variance_floor is None and "variance_floor" in blank.options:
        floors = blank.blurs(search.evidence.observations())
        notes.append(
            f"Every restart collapsed, as states do onto values that repeat. The fit has variance_floor="
            f"{[float(f'{floor:.3g}') for floor in floors]}, about the variance that rounding gave each feature."
        )
        fits, collapses = search.run(replace(rules, variance_floor=floors), rng, max_steps, tol)
    if not fits:
        raise collapses[0]
    if collapses:
        notes.append(f"{len(collapses)} of {restarts} restarts collapsed onto a few values, and were dropped.")
    best = max(fits, key=lambda fit: fit.history[-1])
    return replace(best, notes=(*notes, *remarks(best.model.emission, batch)))


def fit_from_paths(
    sequences: Sequences,
    paths: Paths,
    family: str = "categorical",
    *,
    inputs: Inputs = None,
    transition: str | None = None,
    period: int | None = None,
    states: int | Iterable[str] | None = None,
    end: bool = False,
    pseudocount: float = 0.0,
    variance_floor: ArrayLike | None = None,
    **settings: Setting,
) -> HMM:
    """`HMM.supervised` with no starting model. The states and symbols default to those that occur, sorted.

    A row with no count is uniform, and a state that never occurs gets the emission of all the data together.
    """
    batch, paths = as_batch(sequences, inputs, any_width=family != "categorical"), list(paths)
    names = Names.given("state", occurring(Batch(paths)) if states is None else states)
    size, blank = names.count, blank_emission({"family": family, **settings}, names.count, batch)
    kind, rules = (
        _Kind.chosen(transition, period, blank, batch),
        checked_rules([], blank, Rules.checked(None, (), variance_floor)),
    )
    values = Evidence.read(blank, names, batch, input_count=kind.input_count).observations()
    everywhere = np.ones((len(values), size))
    # The guess only matters to a mixture, whose components must start apart.
    pooled = blank.guess(values, everywhere, rules, np.random.default_rng(0))
    pooled = pooled.maximise(pooled.statistics(values, everywhere), rules)
    exits = np.full((size, size + end), 1 / (size + end))
    uniform = HMM(
        np.full(size, 1 / size),
        kind.like(exits[:, :size]),
        pooled,
        end=exits[:, -1] if end else None,
        states=names.labels,
    )
    return uniform.supervised(batch, paths, pseudocount, variance_floor)


@dataclass(frozen=True)
class _Kind:
    """Of transitions: logistic if they read inputs, periodic if they have a period, and otherwise constant."""

    input_count: int = 0
    period: int = 0

    @classmethod
    def chosen(cls, name: str | None, period: int | None, emission: Family, batch: Batch) -> "_Kind":
        """Unless the caller says, inputs that the emission does not read are for the transitions."""
        count = batch.inputs.shape[1]
        name = name or ("periodic" if period else "logistic" if count and not emission.input_count else "constant")
        if name not in ("constant", "logistic", "periodic"):
            raise ValueError(f"transition is {name!r}, but must be constant, logistic or periodic.")
        if name == "logistic" and not count:
            raise ValueError("logistic transitions need inputs=, with one table for each sequence.")
        if (name == "periodic") != (period is not None):
            raise ValueError('transition="periodic" and period= go together.')
        return cls(count * (name == "logistic"), 0 if period is None else validation.whole_number("period", period, 1))

    def like(self, matrix: Floats) -> Floats | Transitions:
        """That begin as this matrix at every step."""
        if self.period:
            return Periodic([matrix] * self.period)
        if not self.input_count:
            return matrix
        if not matrix.all():
            raise ValueError("logistic transitions allow every move, so they cannot have a topology with zeros.")
        return Logistic(log(matrix) - log(matrix.diagonal())[:, None], np.zeros((*matrix.shape, self.input_count)))


@dataclass
class _Search:
    batch: Batch
    names: Names
    blank: Family
    kind: _Kind
    topology: Topology | None
    restarts: int
    progress: bool
    preset: Callable[[HMM], HMM]
    frozen: tuple[str, ...]

    def __post_init__(self) -> None:
        self.evidence = Evidence.read(self.blank, self.names, self.batch, input_count=self.kind.input_count)

    def run(
        self, rules: Rules, rng: np.random.Generator, max_steps: int, tol: float | None
    ) -> tuple[list[Fit[HMM]], list[CollapseError]]:
        checked_rules([], self.blank, rules)
        attempts: Iterable[int] = range(self.restarts)
        if self.progress:
            from rich.console import Console
            from rich.progress import track

            attempts = track(attempts, f"Fitting {self.names.count} states", console=Console(stderr=True))
        fits, collapses = [], []
        for _ in attempts:
            try:
                model, floor = self.preset(self._guess(rules, rng)), rules.variance_floor
                fits.append(
                    model.fit(self.batch, max_steps, tol, priors=rules.priors, frozen=self.frozen, variance_floor=floor)
                )
            except CollapseError as error:
                collapses.append(error)
        return fits, collapses

    def _guess(self, rules: Rules, rng: np.random.Generator) -> HMM:
        emission = self.blank.guess(self.evidence.observations(), self._rough_states(rng), rules, rng)
        start, matrix, end = self.topology or _random_chain(self.names.count, rng)
        return HMM(start, self.kind.like(matrix), emission, end=end, states=self.names.labels)

    def _rough_states(self, rng: np.random.Generator) -> Floats:
        size, evidence = self.names.count, self.evidence
        if self.topology is not None and not np.tril(self.topology.transition, -1).any():
            # A left-to-right chain visits its states in order, so each sequence is cut into consecutive stretches.
            cuts = np.cumsum(rng.dirichlet(np.full(size, 10.0)))[:-1]
            positions = np.concatenate([np.arange(length) / length for length in np.diff(evidence.batch.offsets)])
            return softened(np.searchsorted(cuts, positions), size)
        return soft_clusters(self.blank.points(evidence.observations()), size, rng)


def _random_chain(size: int, rng: np.random.Generator) -> Topology:
    stay = rng.uniform(0, 0.9)
    return Topology(np.full(size, 1 / size), stay * np.eye(size) + (1 - stay) * rng.dirichlet(np.full(size, 3.0), size))
