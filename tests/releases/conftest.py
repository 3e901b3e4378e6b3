"""These tests install real releases from the package index. `make test-upgrades` runs them."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from crosscheck.targets.environments.pythons import candidates
from tests.scripts import crosscheck


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CROSSCHECK_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def conda(tmp_path_factory):
    def create(*packages):
        if not (micromamba := shutil.which("micromamba")):
            pytest.skip(f"{' '.join(packages)} comes from conda-forge, and micromamba is not installed")
        folder = tmp_path_factory.mktemp("conda") / "environment"
        channel = ("--override-channels", "--channel", "conda-forge")
        subprocess.run([micromamba, "create", "--yes", "--quiet", "--prefix", folder, *channel, *packages], check=True)
        return folder

    return create


@pytest.fixture(scope="session")
def python_38(conda):
    """Among the installed interpreters: the only one with wheels for every hmmlearn since 0.2.4."""
    with pytest.MonkeyPatch.context() as patch:
        if all(python.series != "3.8" for python in candidates()):
            patch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{conda('python=3.8') / 'bin'}")
        yield


@pytest.fixture
def command(tmp_path):
    """Runs a command that writes a diff, and gives that with the exit status and the screen."""

    def run(*arguments):
        done = crosscheck(*arguments, "--out", tmp_path / "out")
        assert done.returncode in (0, 1), done.stderr
        diff = json.loads((tmp_path / "out" / "diff.json").read_text())
        moved = {kind: [g for g in diff["groups"] if g["kind"] == kind] for kind, n in diff["counts"].items() if n}
        versions = {each["name"]: (each["old"], each["new"]) for each in diff["versions"]}
        return SimpleNamespace(status=done.returncode, screen=done.stdout, moved=moved, versions=versions, diff=diff)

    return run
