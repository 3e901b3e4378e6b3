"""Hidden Markov model implementations side by side, judged by an exact referee."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crosscheck.outcome import Outcome as Outcome
    from crosscheck.owndata.compare import compare as compare
    from crosscheck.targets.client import open_target as open_target
    from crosscheck.validation import each_check as each_check
    from crosscheck.validation import validate as validate

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Outcome": "crosscheck.outcome",
    "compare": "crosscheck.owndata.compare",
    "each_check": "crosscheck.validation",
    "open_target": "crosscheck.targets.client",
    "validate": "crosscheck.validation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crosscheck' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
