"""Something that can be run: a manifest's target, a user's adapter, or a command that speaks the protocol."""

import json
import os
import shlex
import sys
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from crosscheck.errors import CannotRun, InputError
from crosscheck.files.reading import read_text
from crosscheck.spec.fixture import first_problem
from crosscheck.spec.manifest import TargetManifest
from crosscheck.spec.tables import Json
from crosscheck.targets.interpreter import find_interpreter
from crosscheck.targets.kits import KITS

LAUNCHER = Path(__file__).parent / "worker" / "launch.py"
MANIFEST, KNOWN = "manifest.toml", "known.json"
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Target(TargetManifest):
    """Exactly one of `adapter`, `command` and `functions` says where the implementation is."""

    functions: object = None
    library: str | None = None  # the folder's name, for a target that we ship
    known: Path | None = None
    one_thread: bool = True
    scratch: Path | None = None  # the folder that it runs in, and the only one that it may write to
    variables: dict[str, str] = field(default_factory=dict)  # for its environment
    wrapper: tuple[str, ...] = ()  # the words before its command, which enter its environment
    code: Path | None = None  # plain code, for which `adapter` was inferred

    @property
    def is_peer(self) -> bool:
        return bool(self.library) and self.library != "ownimpl"

    @property
    def has_own_environment(self) -> bool:
        """Whether it is built on first use, or needs a program of the system's."""
        return bool(self.requirements or self.conda or self.programs)

    @property
    def install_command(self) -> str:
        return (
            f'pip install "hmm-crosscheck[{self.extra}]"'
            if self.extra and not self.python
            else f"pip install {self.package}"
        )

    @property
    def interpreter(self) -> str:
        return str(self.python or sys.executable)

    def command_line(self) -> list[str]:
        in_python = self.interpreter, str(LAUNCHER), str(self.adapter), json.dumps(self.options)
        return [*self.wrapper, *(self.command or in_python)]

    def environment(self) -> dict[str, str]:
        # Workers run side by side, where thread pools only spin against each other.
        variables = dict.fromkeys(THREAD_LIMITS if self.one_thread else (), "1") | dict(os.environ) | self.variables
        if not self.python:
            return variables
        # Another interpreter must not see this one's packages, and a command finds that one's programs first.
        variables["PATH"] = os.pathsep.join([str(self.python.parent), *os.get_exec_path()])
        return {name: value for name, value in variables.items() if name not in ("PYTHONPATH", "PYTHONHOME")}


def manifest_targets(path: Path) -> list[Target]:
    """A manifest without `targets` describes one, which has the folder's name unless it gives another."""
    folder = path.parent.absolute()
    try:
        shared = tomllib.loads(read_text(path))
        tables = TypeAdapter(dict[str, Json]).validate_python(shared.pop("targets", {}))
        tables = tables or {shared.get("name", folder.resolve().name): {}}
        manifests = TypeAdapter(list[TargetManifest]).validate_python(
            [shared | own | {"name": name} for name, own in tables.items()]
        )
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error).removeprefix('0.')}.") from None
    return [_in_folder(Target(**vars(manifest)), folder, path) for manifest in manifests]


def _in_folder(target: Target, folder: Path, source: Path) -> Target:
    """The files that a manifest names are beside it, wherever the command is run from."""

    def located(name: Path | None) -> Path | None:
        if name and not (folder / name).is_file():
            raise InputError(f"{source}: there is no file {name} beside it.")
        return name and folder / name

    if bool(target.adapter) == bool(target.command):
        raise InputError(f"{source}: {target.name} needs either an adapter or a command.")
    target = replace(
        target,
        conda=located(target.conda),
        adapter=located(target.adapter),
        requirements=located(target.requirements),
        python=target.python
        and interpreter(folder / target.python if (folder / target.python).exists() else target.python),
        command=tuple(str(folder / word) if os.path.isfile(folder / word) else word for word in target.command),  # noqa: PTH113 - never raises
        known=folder / KNOWN if (folder / KNOWN).is_file() else None,
    )
    return _with_kit(target)


def _with_kit(target: Target) -> Target:
    """An adapter in another language is run by that language's worker."""
    if not (target.adapter and (kit := KITS.get(target.adapter.suffix.lower()))):
        return target
    command = (*kit.command(target.adapter), json.dumps(target.options))
    programs = {kit.launcher[0]: kit.install} | target.programs
    return replace(target, adapter=None, command=command, language=kit.language, programs=programs)


def adapter_target(adapter: object) -> Target:
    """An adapter file, which runs in a worker, or any object with an adapter's functions, which runs in-process."""
    if not isinstance(adapter, str | os.PathLike):
        return Target(getattr(adapter, "__name__", type(adapter).__name__), functions=adapter)
    path = Path(adapter)
    if not path.is_file():
        raise InputError(f"{path}: no such adapter file. `crosscheck validate --template {path}` writes one.")
    return _with_kit(Target(path.stem, adapter=path.resolve()))


def command_target(command: str) -> Target:
    reader = shlex.shlex(command, posix=True)
    # On Windows a backslash parts the folders of a path, and escapes nothing.
    reader.whitespace_split, reader.commenters, reader.escape = True, "", "" if sys.platform == "win32" else "\\"
    try:
        words = tuple(reader)
    except ValueError as error:
        raise InputError(f"--command {command!r}: {error}.") from None
    if not words:
        raise InputError("--command is empty.")
    return Target(Path(words[-1]).stem, command=words)


def interpreter(python: str | Path) -> Path:
    if not (found := find_interpreter(python)):
        raise CannotRun(f"--python {python}: no such interpreter.")
    return found
