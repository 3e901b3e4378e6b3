"""The interpreters that an environment can be built on."""

import json
import os
import platform
import re
import sys
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from crosscheck.errors import CannotRun
from crosscheck.targets.environments.uv import uv
from crosscheck.targets.interpreter import find_interpreter, inspect_interpreter

OLDEST = Version("3.8")


class Python(NamedTuple):
    version: Version
    path: Path

    @property
    def series(self) -> str:
        return f"{self.version.major}.{self.version.minor}"


OWN = Python(Version(platform.python_version().rstrip("+")), Path(sys.executable).resolve())


def candidates(wanted: str | None = None) -> list[Python]:
    """The one that `--python` names; or this one, and then the others from the oldest up.

    A release with no wheels for this Python is usually an old one, and an old Python gets dependencies of its day.
    """
    if wanted and not re.fullmatch(r"\d+(\.\d+){0,2}", wanted):
        if not (path := find_interpreter(wanted)):
            raise CannotRun(f"--python {wanted}: no such interpreter.")
        return [Python(Version(inspect_interpreter(path).version.rstrip("+")), path)]
    found = [OWN, *sorted(_installed(), key=lambda python: (python.version.minor, -python.version.micro))]
    if wanted:
        if matching := [python for python in found if f"{python.version}.".startswith(f"{wanted}.")]:
            return matching[:1]
        known = ", ".join(map(str, sorted({python.version for python in found})))
        raise CannotRun(f"--python {wanted}: no such Python is installed, of {OLDEST} or later. There are {known}.")
    by_series: dict[str, Python] = {}
    for python in found:
        by_series.setdefault(python.series, python)
    return list(by_series.values())


def _installed() -> list[Python]:
    # pyenv's shims run only the versions that are switched on, so its folders take their place.
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [folder for folder in os.get_exec_path() if Path(folder).name != "shims"]
    folders += map(str, sorted(pyenv.glob("versions/*/bin")))
    listing = uv(
        "python", "list", "--only-installed", "--output-format=json", variables={"PATH": os.pathsep.join(folders)}
    )
    usable = (e for e in json.loads(listing) if e["implementation"] == "cpython" and e["variant"] == "default")
    found = (Python(Version(entry["version"]), Path(entry["path"]).resolve()) for entry in usable)
    return [python for python in found if python.version >= OLDEST and not python.version.is_prerelease]
