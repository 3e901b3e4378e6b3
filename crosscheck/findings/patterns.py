"""What the failing cases have in common, for when no named mistake fits."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from crosscheck.fixtures.schema import Fixture
from crosscheck.runs.trial import Trial

Trait = tuple[str, Callable[[Fixture], bool]]


def _probabilities(fixture: Fixture) -> np.ndarray:
    model = fixture.model
    tables = [model["start"], model["transition"], model["emission"].get("probs", [])]
    return np.concatenate([np.array(table, dtype=float).ravel() for table in tables])


def _smallest(fixture: Fixture) -> float:
    probabilities = _probabilities(fixture)
    return float(probabilities[probabilities > 0].min())


def _traits(failing: Sequence[Fixture]) -> Iterator[Trait]:
    """Candidates, the plainest first. Each bound is the tightest that all the failures meet."""
    yield "with several sequences", lambda fixture: fixture.shape.sequences > 1
    for name in ("states", "symbols", "features", "sequences"):
        low, high = (pick(getattr(fixture.shape, name) for fixture in failing) for pick in (min, max))
        yield f"above {low - 1} {name}", lambda fixture, name=name, low=low: getattr(fixture.shape, name) >= low  # type: ignore[misc]
        yield f"up to {high} {name}", lambda fixture, name=name, high=high: getattr(fixture.shape, name) <= high  # type: ignore[misc]
    longest, shortest = min(f.shape.longest for f in failing), max(f.shape.shortest for f in failing)
    yield f"from {longest} steps", lambda fixture: fixture.shape.longest >= longest
    yield f"with a sequence of at most {shortest} step{'s' * (shortest > 1)}", lambda f: f.shape.shortest <= shortest
    yield "with fewer steps than states", lambda fixture: fixture.shape.shortest < fixture.shape.states
    yield "with end probabilities", lambda fixture: "end" in fixture.model
    yield "with zeros in the model", lambda fixture: bool((_probabilities(fixture) == 0).any())
    tiniest = max(map(_smallest, failing))
    if tiniest < 1e-4:
        yield f"with a probability of {tiniest:.0e} or less", lambda fixture: _smallest(fixture) <= tiniest
    family, kind = failing[0].family, failing[0].model["emission"].get("covariance_type")
    yield f"with {family} emissions", lambda fixture: fixture.family == family
    yield (
        f"with {kind} covariances",
        lambda fixture: kind is not None and fixture.model["emission"].get("covariance_type") == kind,
    )


def pattern(failing: Sequence[Trial], passing: Sequence[Trial]) -> str:
    fixtures, others = [trial.fixture for trial in failing], [trial.fixture for trial in passing]
    sentences = [] if others else ["Every case fails."]
    if others:
        shared = [(sum(map(holds, others)), phrase) for phrase, holds in _traits(fixtures) if all(map(holds, fixtures))]
        also_passing, phrase = min(shared, key=lambda trait: trait[0])
        # Worth saying only if it sets the failures apart.
        if also_passing <= min(2 * len(fixtures), len(others) // 2):
            sentences.append(f"It fails only {phrase} ({len(fixtures)} of {len(fixtures) + also_passing} such cases).")
    digits = [trial.judgement.digits or 0 if trial.judgement.symptom == "value" else 0 for trial in failing]
    if min(digits) >= 3:
        sentences.append(f"The answers are close: at least {int(min(digits))} digits agree.")
    if not sentences and len(purposes := {fixture.catches for fixture in fixtures if fixture.catches}) in (1, 2):
        sentences.append(f"The failing fixtures are there to catch: {'; '.join(sorted(purposes))}.")
    return " ".join(sentences)
