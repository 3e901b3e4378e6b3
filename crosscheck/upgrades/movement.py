"""How one result moved between two runs. Which side is right comes from the referee's verdicts."""

import math
from collections.abc import Collection
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from crosscheck.checks.tolerances import Tolerance
from crosscheck.checks.verdicts import RECORDED
from crosscheck.findings.known import SAME_ERROR
from crosscheck.runs.record import Result

# In the order in which a reader needs them.
Kind = Literal["regressed", "no longer supported", "changed", "fixed", "newly supported", "still wrong", "unchanged"]
KINDS: tuple[Kind, ...] = get_args(Kind)
MOVES: tuple[Kind, ...] = KINDS[:-2]
SAMPLERS = ("sample", "posterior_sample")


class Movement(NamedTuple):
    kind: Kind
    how: str = ""  # of an answer that changed


def movement(old: Result, new: Result, dtype: str = "float64", rounding: Collection[str] = ()) -> Movement | None:
    """None where a side has no verdict to go by. `rounding` holds the causes whose wrong answers are noise."""
    if "unsupported" in (old.verdict, new.verdict):
        return Movement("newly supported" if old.verdict == "unsupported" else "no longer supported")
    if any(result.verdict == "inconclusive" for result in (old, new)):
        return None
    if old.failed != new.failed:
        return Movement("fixed" if old.failed else "regressed")
    # Rounding, even summed over a long sequence, leaves a third of the digits.
    noise = Tolerance(dtype, ()).ceiling
    if not old.failed:
        how = _other_answer(old, new, noise)
        return Movement("changed", how) if how else Movement("unchanged")
    if (old.verdict, new.verdict) == ("error", "wrong"):
        return Movement("regressed")
    how = _other_failure(old, new, noise, rounding)
    return Movement("changed", how) if how else Movement("still wrong")


def _other_answer(old: Result, new: Result, noise: float) -> str:
    if old.symptom == RECORDED:
        return (
            ""
            if _close(old.actual, new.actual, noise)
            else "the same seed fits another model, which has no exact answer to be judged by"
        )
    if old.convention != new.convention:
        before, after = (f"the convention {r.convention}" if r.convention else "the textbook" for r in (old, new))
        return f"followed {before}, and now follows {after}"
    if old.choice == new.choice:
        return ""
    if new.check in SAMPLERS:
        return "the same seed draws other samples; both sides are right"
    if new.place.startswith(("path", "score")):
        return "another of several equally good paths; both sides are right"
    return "another valid answer where the data leave it open; both sides are right"


def _other_failure(old: Result, new: Result, noise: float, rounding: Collection[str]) -> str:
    if new.cause == old.cause and new.cause in rounding:
        return ""
    if old.verdict != new.verdict:
        return "was silently wrong, and now raises"
    if new.verdict == "error":  # a reworded message is the same failure
        return "" if old.symptom.partition(":")[0] == new.symptom.partition(":")[0] else "fails in another way"
    same = old.symptom == new.symptom and _same_error(old, new) and _same_sketch(old.sketch, new.sketch, noise)
    return "" if same else "wrong on both sides, in different ways"


def _same_error(old: Result, new: Result) -> bool:
    """By size alone: of two entries that are equally far off, rounding picks which is named."""
    first, second = (abs(float(result.error or 0)) for result in (old, new))
    return math.isclose(first, second, rel_tol=SAME_ERROR)


def _same_sketch(old: Any, new: Any, noise: float) -> bool:
    if old is None or new is None:
        return True
    first, second = np.array(old, dtype=float), np.array(new, dtype=float)
    size = np.nan_to_num(max(first[1], second[1]), posinf=0)
    return bool(first[0] == second[0] and np.allclose(first, second, rtol=0, atol=noise * size, equal_nan=True))


def _close(old: Any, new: Any, noise: float) -> bool:
    """Two sets of named tables, each measured against its largest entry."""
    if not (isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys()):
        return bool(old == new)
    pairs = ((np.array(old[name], dtype=float), np.array(new[name], dtype=float)) for name in old)
    return all(
        first.shape == second.shape
        and np.allclose(first, second, rtol=0, atol=noise * np.nan_to_num(abs(first), posinf=0).max(), equal_nan=True)
        for first, second in pairs
    )
