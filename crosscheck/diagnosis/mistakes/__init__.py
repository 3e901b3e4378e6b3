"""The catalogue of named mistakes. Each is a small executable model of the mistake, with its explanation and fix."""

from functools import cache
from importlib import import_module
from types import ModuleType

from crosscheck.diagnosis.mistakes import decoding, extended, libraries, numbers, passes, reading, training
from crosscheck.diagnosis.mistakes.textbook import Mistake
from crosscheck.targets.registry import ADAPTERS


def _defined_in(*modules: ModuleType) -> dict[str, type[Mistake]]:
    return {
        member.id: member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Mistake) and "id" in vars(member)
    }


MISTAKES = _defined_in(reading, passes, decoding, numbers, training, extended)


@cache
def replays_for(library: str | None) -> dict[str, type[Mistake]]:
    """The catalogue, and what replays a library's own known findings."""
    if not (library and (ADAPTERS / library / "faults.py").is_file()):
        return MISTAKES
    return MISTAKES | _defined_in(libraries, import_module(f"crosscheck.adapters.{library}.faults"))
