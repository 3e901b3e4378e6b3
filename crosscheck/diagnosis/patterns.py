"""What the failing cases have in common, for when no named mistake fits."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

import numpy as np

from crosscheck.execution.trial import Trial
from crosscheck.spec.fixture import GRID, Fixture

Trait = tuple[str, Callable[[Fixture], bool]]


def _probabilities(fixture: Fixture) -> np.ndarray:
    model = fixture.model
    return np.concatenate([model.start, model.transition.ravel(), model.tables.get("probs", np.ones(0)).ravel()])


def _smallest(fixture: Fixture) -> float:
    probabilities = _probabilities(fixture)
    return float(probabilities[probabilities > 0].min())


def _bounds(name: str, failing: Sequence[Fixture], passing: Sequence[Fixture]) -> Iterator[Trait]:
    """Each bound is a size that was seen to pass, so nothing is claimed about the sizes in between."""
    size = attrgetter(f"shape.{name}")
    low, high = min(map(size, failing)), max(map(size, failing))
    if below := [count for count in map(size, passing) if 0 < count < low]:
        yield f"above {max(below)} {name}", lambda fixture: size(fixture) >= low
    if high and (above := [count for count in map(size, passing) if count > high]):
        yield f"below {min(above)} {name}", lambda fixture: size(fixture) <= high


def _traits(failing: Sequence[Fixture], passing: Sequence[Fixture]) -> Iterator[Trait]:
    """Candidates, the plainest first."""
    yield "with several sequences", lambda fixture: fixture.shape.sequences > 1
    for name in ("states", "symbols", "features", "sequences"):
        yield from _bounds(name, failing, passing)
    shortest_failure = min(fixture.shape.longest for fixture in failing)
    yield f"from {shortest_failure} steps", lambda fixture: fixture.shape.longest >= shortest_failure
    shortest = max(fixture.shape.shortest for fixture in failing)
    yield (
        f"with a sequence of at most {shortest} {'steps' if shortest > 1 else 'step'}",
        lambda f: f.shape.shortest <= shortest,
    )
    yield "with fewer steps than states", lambda fixture: fixture.shape.shortest < fixture.shape.states
    yield "with end probabilities", lambda fixture: fixture.model.has_end
    yield "with zeros in the model", lambda fixture: bool((_probabilities(fixture) == 0).any())
    tiniest = max(map(_smallest, failing))
    if tiniest < 1e-4:
        yield f"with a probability of {tiniest:.0e} or less", lambda fixture: _smallest(fixture) <= tiniest
    yield "with lags", lambda fixture: fixture.shape.lags > 0
    yield "with inputs", lambda fixture: fixture.shape.inputs > 0
    moves = failing[0].model.kind
    yield f"with {moves} transitions", lambda fixture: fixture.model.kind == moves
    family, kind = failing[0].family, failing[0].model.emission.covariance_type
    yield f"with {family} emissions", lambda fixture: fixture.family is family
    yield (
        f"with {kind} covariances",
        lambda fixture: kind is not None and fixture.model.emission.covariance_type == kind,
    )


def pattern(failing: Sequence[Trial], passing: Sequence[Trial], smallest: Trial) -> str:
    """It is shown beside the smallest case, so all that it says holds for that too."""
    example = smallest.fixture
    fixtures, others = [trial.fixture for trial in failing], [trial.fixture for trial in passing]
    which = "ordinary " if all(fixture.tier == "core" for fixture in fixtures) else ""
    sentences = [f"Every {which}case fails."] if len(fixtures) > 2 and not others else []
    if all(trial.judgement.expected == -np.inf for trial in (*failing, smallest)):
        sentences.append("It fails only where the right answer is -inf: on impossible sequences.")
    elif 0 < 9 * len(others) < len(fixtures):
        sentences.append("Nearly every case fails.")
    elif others:
        traits = _traits([*fixtures, example], others)
        shared = [
            (sum(map(holds, others)), phrase) for phrase, holds in traits if all(map(holds, [*fixtures, example]))
        ]
        also_passing, phrase = min(shared, key=lambda trait: trait[0])
        # Worth saying only if it sets the failures apart.
        if also_passing <= min(2 * len(fixtures), len(others) // 2):
            sentences.append(f"It fails only {phrase} ({len(fixtures)} of {len(fixtures) + also_passing} such cases).")
    digits = [
        trial.judgement.digits or 0 if trial.judgement.symptom == "value" else 0 for trial in (*failing, smallest)
    ]
    if min(digits) >= 3:
        sentences.append(f"The answers are close: at least {int(min(digits))} digits agree.")
    purposes = {fixture.catches for fixture in fixtures if fixture.source in ("designed", GRID)}
    if not sentences and len(purposes) in (1, 2):
        sentences.append(f"The failing fixtures are there to catch: {'; '.join(sorted(purposes))}.")
    return " ".join(sentences)
