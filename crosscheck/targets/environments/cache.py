"""The cache of built environments. One counts as built only once its manifest is there, which is written last."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from pydantic import BaseModel

from crosscheck.errors import CannotRun
from crosscheck.files.writing import write_files
from crosscheck.targets.environments import torch
from crosscheck.targets.environments.pythons import candidates
from crosscheck.targets.environments.requirements import Requirements
from crosscheck.targets.environments.resolve import Plan, Resolver
from crosscheck.targets.environments.uv import UvFailed, uv, uv_pip
from crosscheck.targets.interpreter import find_interpreter, inspect_interpreter

MANIFEST = "crosscheck-environment.json"
KEY_PATTERN = "[0-9a-f]" * 16


class Manifest(BaseModel):
    requirements: str
    python: str
    packages: dict[str, str]


class Entry(NamedTuple):
    folder: Path
    manifest: Manifest | None  # None while it is half built
    last_used: datetime


def cache_folder() -> Path:
    return Path(os.environ.get("CROSSCHECK_CACHE") or user_cache_path("hmm-crosscheck")).absolute() / "environments"


@contextmanager
def environment(plan: Plan, say: Callable[[str], None]) -> Iterator[Path]:
    """The interpreter of an environment that holds the plan's packages, and is nobody else's meanwhile."""
    folder, label = cache_folder() / plan.key, plan.requirements.label
    lock = lock_of(folder)
    try:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            say(f"Waiting for another crosscheck that is using {label}")
            lock.acquire()
            say(f"Building {label}")
            python = (plan.is_repeatable and _intact(folder)) or _build(plan, folder)
            (folder / MANIFEST).touch()
        except OSError as error:
            raise CannotRun(f"Cannot build in {folder.parent}: {error.strerror}. CROSSCHECK_CACHE moves it.") from None
        yield python
    finally:
        lock.release()


def locked_environment(requirements: Path, announce: Callable[[], None]) -> Path:
    """The interpreter of a target's own environment. `announce` is called only if it has to be built."""
    plan = _plan_for(requirements)
    if not manifest_in(cache_folder() / plan.key):
        announce()
    with environment(plan, say=lambda _: None) as python:
        return python


@cache
def _plan_for(requirements: Path) -> Plan:
    label = f"{requirements.parent.name}/{requirements.name}"
    return Resolver(candidates()).plan(Requirements(label, file=requirements))


def entries() -> list[Entry]:
    """The one used last comes first."""
    found = []
    for folder in cache_folder().glob(KEY_PATTERN):
        manifest = manifest_in(folder)
        with suppress(FileNotFoundError):  # cleared by another process just now
            used = (folder / MANIFEST if manifest else folder).stat().st_mtime
            found.append(Entry(folder, manifest, datetime.fromtimestamp(used)))
    return sorted(found, key=lambda entry: entry.last_used, reverse=True)


def remove(entry: Entry) -> bool:
    """False for an environment that is in use, which stays."""
    try:
        with lock_of(entry.folder).acquire(timeout=0):
            delete(entry.folder)
    except Timeout:
        return False
    except OSError as error:
        raise CannotRun(f"Cannot remove {entry.folder}: {error.strerror}.") from None
    return True


def lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))


def manifest_in(folder: Path) -> Manifest | None:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None


def _intact(folder: Path) -> Path | None:
    """The interpreter, unless it is gone or somebody has changed the packages since they were installed."""
    with suppress(CannotRun):
        manifest, python = manifest_in(folder), find_interpreter(folder)
        if manifest and python and inspect_interpreter(python).packages == manifest.packages:
            return python
    return None


def delete(folder: Path) -> None:
    (folder / MANIFEST).unlink(missing_ok=True)
    if folder.exists():
        shutil.rmtree(folder)


def _build(plan: Plan, folder: Path) -> Path:
    delete(folder)
    try:
        uv("venv", "--no-project", "--python", plan.python.path, folder)
        python = find_interpreter(folder) or folder
        with tempfile.TemporaryDirectory() as private:
            (pins := Path(private) / "pins.txt").write_text("\n".join(plan.lines), encoding="utf-8")
            afresh = [] if plan.is_repeatable else ["--reinstall"]
            # The lines name the index that they were resolved on.
            uv_pip("install", "--python", python, "--no-deps", "--requirement", pins, *afresh, names_its_index=True)
    except UvFailed as failure:
        delete(folder)
        raise UvFailed(
            f"{plan.requirements.label} cannot be built, on Python {plan.python.series}:\n{failure}"
        ) from None
    if plan.borrows_torch:
        torch.lend(inspect_interpreter(python).site_packages)
    built = inspect_interpreter(python)
    manifest = Manifest(requirements=plan.requirements.label, python=built.version, packages=built.packages)
    write_files({folder / MANIFEST: manifest.model_dump_json(indent=1)})
    return python
