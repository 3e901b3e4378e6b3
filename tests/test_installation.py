"""The package works once installed, away from the checkout."""

import ast
import json
import os
import subprocess
import sys
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from crosscheck.targets.environments.uv import uv_pip
from crosscheck.targets.registry import SHIPPED, select_targets
from tests import scripts

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SELECTION = "--fixture", "left-right-underflow", "--fixture", "earthquakes-2state-em"


def run(*command, **options):
    finished = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def crosscheck_in(folder, *arguments):
    settings = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "UV_", "SSL_"))}
    variables = {"PATH": os.defpath, "HOME": os.environ["HOME"], "CROSSCHECK_CACHE": str(folder), **settings}
    return run(folder / "env/bin/crosscheck", *arguments, cwd=folder, env=variables)


@pytest.mark.slow
@pytest.mark.xdist_group("installation")
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_plain_install_is_light_and_says_how_to_add_pomegranate(origin, tmp_path):
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    requirement = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    venv.create(tmp_path / "env", with_pip=True, symlinks=True)
    install = tmp_path / "env/bin/pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt"
    run(*install, requirement)
    files = [path for path in (tmp_path / "env").rglob("*") if path.is_file() and not path.is_symlink()]
    assert sum(path.stat().st_size for path in files) < 700e6
    assert not any("torch" in path.parts for path in files if path.parent.parent.name == "site-packages")

    crosscheck_in(tmp_path, "validate", "--template")
    assert crosscheck_in(tmp_path, "validate", "adapter.py", "--tier", "core").startswith("Right on all that was tried")
    advice = crosscheck_in(tmp_path, "run", *SELECTION).splitlines()[1]
    assert (
        advice
        == 'pomegranate is not installed, and was left out. Add it with: pip install "hmm-crosscheck[pomegranate]"'
    )

    if origin == "wheel":
        run(*install, "hmm-crosscheck[pomegranate]")
        crosscheck_in(tmp_path, "run", *SELECTION)
        saved = json.loads((tmp_path / "reports/latest/run.json").read_text())
        assert ("pomegranate-dense", "lost-mass") in {(each["target"], each["cause"]) for each in saved["findings"]}


@pytest.mark.slow
@pytest.mark.xdist_group("installation")
def test_the_lowest_declared_versions_do_the_main_job(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    uv_pip(
        "install",
        "--python",
        tmp_path / "env/bin/python",
        "--resolution",
        "lowest-direct",
        "-r",
        ROOT / "pyproject.toml",
        ROOT,
    )
    examples = ROOT / "examples/own_data"
    assert "ownimpl" in crosscheck_in(tmp_path, "run", "--target", "ownimpl", "--target", "hmmlearn", "--tier", "core")
    crosscheck_in(tmp_path, "run", "--model", examples / "model.json", "--data", examples / "data.csv")
    crosscheck_in(tmp_path, "validate", "--template")
    crosscheck_in(tmp_path, "validate", "adapter.py", "--tier", "core")
    crosscheck_in(tmp_path, "fuzz", "adapter.py", "--seconds", "1", "--check", "viterbi")
    crosscheck_in(tmp_path, "upgrade", "hmmlearn==0.3.2", "hmmlearn==0.3.3", "--fixture", "categorical-01")
    crosscheck_in(tmp_path, "validate", "--help")


def test_what_is_declared_is_what_is_imported():
    apart = {target.library for target in SHIPPED} - {target.library for target in select_targets(["all"])}
    paths = (path for name in ("crosscheck", "ownimpl") for path in (ROOT / name).rglob("*.py"))
    trees = [ast.parse(path.read_text()) for path in paths if not {*apart, "reproductions"} & {*path.parts}]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    outside = {name.partition(".")[0] for name in modules} - {*sys.stdlib_module_names, "crosscheck", "ownimpl"}
    packages = metadata.packages_distributions()
    imported = {canonicalize_name(packages[name][0]) for name in outside}
    required = {Requirement(line).name for line in PROJECT["dependencies"]}
    assert required - imported == {"pip"}  # which is run, for its settings
    assert imported - required == {"pomegranate", "torch", "dynamax", "jax", "statsmodels", "pyarrow", "pytest"}


def test_help_imports_nothing_heavy():
    imported = run(sys.executable, "-c", "import sys, crosscheck.cli; print(*sys.modules)").split()
    assert not {"numpy", "numba", "torch", "pandas", "matplotlib", "pydantic"} & set(imported)


def test_version():
    assert scripts.crosscheck("--version").stdout == f"crosscheck {PROJECT['version']}\n"
