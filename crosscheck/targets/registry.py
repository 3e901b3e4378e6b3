"""From the names that a user gives to targets."""

import os
from collections.abc import Iterable
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from packaging.specifiers import SpecifierSet

from crosscheck.errors import CannotRun, InputError
from crosscheck.targets.interpreter import inspect_interpreter
from crosscheck.targets.target import MANIFEST, Target, adapter_target, command_target, interpreter, manifest_targets

ADAPTERS = Path(__file__).parent.parent / "adapters"
SHIPPED = sorted(
    (
        replace(target, library=path.parent.name)
        for path in sorted(ADAPTERS.glob(f"*/{MANIFEST}"))
        for target in manifest_targets(path)
    ),
    key=lambda target: (target.is_peer, target.on_request),
)
PEERS = {target.library: target.package for target in SHIPPED if target.library and target.package}


def select_targets(
    names: Iterable[str] = (), python: str | Path | None = None, commands: Iterable[str] = (), own_data: bool = False
) -> list[Target]:
    """Each name is a target, a library, `all`, an adapter file, or a folder with a manifest.

    With none, the usual libraries that are installed are chosen. `python` moves everything but ownimpl.
    """
    names, place = list(names), interpreter(python) if python else None
    chosen = [*(target for name in names for target in named(name)), *map(command_target, commands)]
    chosen = chosen or [target for target in SHIPPED if not target.on_request and is_installed(target, place)]
    chosen = [target for target in chosen if target.on_own_data or not own_data or target.name in names]
    chosen = [_for_release(target, place) for target in chosen]
    targets: dict[str, Target] = {}
    for target in chosen:
        if targets.setdefault(target.name, target) != target:
            raise InputError(f"Two targets are called {target.name!r}. Rename one of the adapter files.")
    return [t if not place or (t.library and not t.is_peer) else replace(t, python=place) for t in targets.values()]


def one_target(given: object, python: str | Path | None = None) -> Target:
    """`given` is any name that stands for one target, or an object with an adapter's functions."""
    if not isinstance(given, str | os.PathLike):
        return adapter_target(given)
    first, *others = select_targets([os.fspath(given)], python)
    if others:
        raise InputError(f"{given!r} names several targets: {', '.join(target.name for target in [first, *others])}.")
    return first


def named(name: str) -> list[Target]:
    if exact := [target for target in SHIPPED if target.name == name]:
        return exact
    if name == "all":
        return [target for target in SHIPPED if not target.has_own_environment]
    if matches := [target for target in SHIPPED if name == target.library and not target.on_request]:
        return matches
    manifest = name if name.endswith(".toml") else os.path.join(name, MANIFEST)  # noqa: PTH118
    if os.path.isfile(manifest):  # noqa: PTH113 - never raises
        return manifest_targets(Path(manifest))
    if name.endswith((".py", ".ipynb")) or os.path.isfile(name):  # noqa: PTH113
        return [adapter_target(name)]
    raise InputError(
        f"There is no target {name!r}. Choose from {', '.join(target.name for target in SHIPPED)}, "
        f"a library's name, all, an adapter file, or a folder that holds a {MANIFEST}."
    )


def is_installed(target: Target, python: Path | None = None) -> bool:
    return not target.package or _release(target.package, python) is not None


def not_installed(python: str | Path | None = None) -> dict[str, str]:
    """The usual libraries that are not there, each with the command that adds it."""
    place = interpreter(python) if python else None
    absent = (target for target in SHIPPED if not (target.on_request or is_installed(target, place)))
    return {str(target.library): replace(target, python=place).install_command for target in absent}


def _release(package: str, python: Path | None) -> str | None:
    if python:
        return inspect_interpreter(python).packages.get(package)
    return next((each.version for each in metadata.distributions(name=package)), None)


def _for_release(target: Target, python: Path | None) -> Target:
    """Another adapter of the library takes over where this one does not cover the release that is installed."""
    python = python or target.python
    has_own_environment = target.requirements and not python
    if has_own_environment or not (
        target.package and target.releases and (release := _release(target.package, python))
    ):
        return target
    siblings = [each for each in SHIPPED if each.library == target.library]
    for each in (target, *siblings):
        if SpecifierSet(each.releases).contains(release, prereleases=True):
            return replace(each, requirements=None)
    covered = " and ".join(dict.fromkeys(each.releases for each in (target, *siblings)))
    raise CannotRun(f"{target.package} {release} is too old or too new: its adapters cover {covered}.")
