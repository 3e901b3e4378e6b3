"""Environments from conda-forge, for the libraries that are not on PyPI. micromamba builds them."""

import hashlib
import json
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from crosscheck.errors import CannotRun
from crosscheck.files.reading import read_text
from crosscheck.files.writing import write_files
from crosscheck.targets.environments.cache import MANIFEST, Manifest, cache_folder, delete, lock_of, manifest_in
from crosscheck.targets.environments.index import without_credentials

MICROMAMBA = {"micromamba": "see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"}


def conda_environment(packages: Path, announce: Callable[[], None]) -> Path:
    """Its folder. `announce` is called only if it has to be built."""
    pins = [line for line in read_text(packages).split("\n") if line.strip() and not line.startswith("#")]
    folder = cache_folder() / hashlib.sha256(repr(pins).encode()).hexdigest()[:16]
    label = f"{packages.parent.name}/{packages.name}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with lock_of(folder):
        if not manifest_in(folder):
            announce()
            _build(folder, pins, label)
        (folder / MANIFEST).touch()
    return folder


def within(folder: Path) -> tuple[str, ...]:
    """What goes before a command, to run it there. Compilers need the variables that this sets."""
    return "micromamba", "run", "--prefix", str(folder)


def _build(folder: Path, pins: list[str], label: str) -> None:
    delete(folder)
    options = ["--yes", "--quiet", "--prefix", str(folder), "--override-channels", "--channel", "conda-forge"]
    done = subprocess.run(["micromamba", "create", *options, *pins], capture_output=True, text=True, check=False)
    if done.returncode:
        shutil.rmtree(folder, ignore_errors=True)
        raise CannotRun(f"{label} cannot be built:\n{without_credentials(done.stderr or done.stdout).strip()[-1500:]}")
    records = (json.loads(path.read_bytes()) for path in (folder / "conda-meta").glob("*.json"))
    versions = {record["name"]: record["version"] for record in records}
    manifest = Manifest(requirements=label, python=versions.get("python", "none"), packages=versions)
    write_files({folder / MANIFEST: manifest.model_dump_json(indent=1)})
