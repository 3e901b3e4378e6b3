"""A target's own environment, built on first use."""

import os
import shutil
import sys
import threading
from collections.abc import Mapping
from dataclasses import replace

from crosscheck.errors import CannotRun
from crosscheck.targets.environments.cache import cache_folder, locked_environment
from crosscheck.targets.environments.conda import MICROMAMBA, conda_environment, within
from crosscheck.targets.target import Target

_BUILDING = threading.Lock()  # targets that share an environment wait for each other


def in_its_environment(target: Target) -> Target:
    def announce() -> None:
        size = f", about {target.megabytes:,} MB" if target.megabytes else ""
        print(f"Building the environment of {target.name}{size}. It is kept in {cache_folder()}.", file=sys.stderr)

    _require(MICROMAMBA if target.conda and not target.python else target.programs, target)
    with _BUILDING:
        if target.conda and not target.python:
            folder = conda_environment(target.conda, announce)
            return replace(target, conda=None, programs={}, python=folder / "bin" / "python", wrapper=within(folder))
        if target.requirements and not target.python:
            return replace(target, python=locked_environment(target.requirements, announce))
    return target


def _require(programs: Mapping[str, str], target: Target) -> None:
    path = os.pathsep.join(os.get_exec_path(target.environment()))
    for program, advice in programs.items():
        if not shutil.which(program, path=path):
            raise CannotRun(f"{target.name} needs the program {program}. To install it: {advice}")
