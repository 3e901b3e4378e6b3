"""What an adapter offers, read from its functions and constants."""

from __future__ import annotations

import ast
import difflib
import inspect
import platform
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from types import CodeType
from typing import Any

from .wire import PROTOCOL, encode

CONSTANTS = (
    "FAMILIES", "COVARIANCE_TYPES", "TRANSITIONS", "DTYPE", "END", "MISSING", "LIMITS", "BRIDGES", "CONVENTIONS",
    "TIMEOUT",
)  # fmt: skip
HOOKS = ("configure", "prepare", "main")


def declare(adapter: object, operations: list[str]) -> dict[str, object]:
    offered = {name: getattr(adapter, name) for name in operations if _is_offered(getattr(adapter, name, None))}
    uncalled = _uncalled(adapter, offered)
    absent = [name for name in operations if name not in offered]
    return {
        "protocol": PROTOCOL,
        "binary": True,
        "operations": {name: _keywords(function) for name, function in offered.items()},
        **{name.lower(): encode(getattr(adapter, name)) for name in CONSTANTS if hasattr(adapter, name)},
        "uncalled": [*uncalled],
        "like_helpers": [name for name in offered if _is_like_a_helper(name, offered)],
        "misspelt": {
            name: match
            for name, function in uncalled.items()
            if function.__module__ == getattr(adapter, "__name__", None)
            for match in difflib.get_close_matches(name.lower(), absent, n=1, cutoff=0.85)
        },
        "python": platform.python_version(),
        "packages": _packages(getattr(adapter, "PACKAGES", ())),
    }


def _is_offered(function: object) -> bool:
    """`from numpy import *` brings a `gradient`, and `from random import sample` a `sample`: neither is meant."""
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    return callable(function) and package not in ("numpy", "scipy", "random", "builtins", "fnmatch", "torch")


def _keywords(function: Callable[..., object]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # compiled functions may have no signature
        return []
    return [each.name for each in parameters if each.default is not each.empty or each.name == "inputs"]


def _is_like_a_helper(name: str, offered: Mapping[str, object]) -> bool:
    """Whether another operation calls it, and has another name for its own first argument, the model."""
    codes = {each: function.__code__ for each, function in offered.items() if inspect.isfunction(function)}
    callers = (code for code in codes.values() if name in codes and name in _names_used(code))
    return any(code.co_varnames[:1] != codes[name].co_varnames[:1] for code in callers)


def _uncalled(adapter: object, offered: Mapping[str, object]) -> dict[str, object]:
    """The user's own public functions that no operation leads to, and that therefore are never judged."""
    members: dict[str, Any] = {name: getattr(adapter, name, None) for name in dir(adapter) if not name.startswith("__")}
    file = getattr(adapter, "__file__", None)
    used = {*offered, *HOOKS, *(_names_outside_functions(Path(file)) if file else ())}
    waiting: list[Any] = [members.get(name) for name in used]
    while waiting:
        function = waiting.pop()
        if callable(function) and "__wrapped__" in dir(function):
            waiting.append(function.__wrapped__)
        if _is_function(function):
            names = _names_used(function.__code__) - used
            used |= names
            waiting += [members.get(name, function.__globals__.get(name)) for name in names]
    return {
        name: member
        for name, member in members.items()
        if name not in used and name[0] != "_" and _is_function(member)
        if not file or Path(inspect.getfile(member)).parent == Path(file).parent
    }


def _is_function(member: object) -> bool:
    return inspect.isfunction(getattr(member, "__func__", None) if inspect.ismethod(member) else member)


def _names_outside_functions(file: Path) -> set[str]:
    """Such as in a class, or in a table of functions. A demonstration under `if __name__` never runs here."""
    statements = ast.parse(file.read_bytes()).body if file.suffix == ".py" else []
    outside = (s for s in statements if not (isinstance(s, ast.FunctionDef) or "__main__" in ast.dump(s)))
    return {node.id for statement in outside for node in ast.walk(statement) if isinstance(node, ast.Name)}


def _names_used(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_used(inner) for inner in code.co_consts if inspect.iscode(inner)))


def _packages(named: Sequence[str]) -> dict[str, str]:
    """Versions of the packages that the adapter names or, if it names none, of those that it imported."""
    names = named or sorted({module.partition(".")[0] for module in list(sys.modules)})
    versions = {}
    for name in names:
        distribution = next(iter(metadata.distributions(name=name)), None) if name[0] != "_" else None
        if distribution:
            versions[name] = distribution.version
    return versions
