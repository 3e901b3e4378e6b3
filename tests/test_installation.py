"""The package works once installed, away from the checkout."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    finished = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.mark.slow
@pytest.mark.xdist_group("installation")
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_run_works_in_a_new_environment(origin, tmp_path):
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    requirement = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    venv.create(tmp_path / "env", with_pip=True, symlinks=True)
    run(tmp_path / "env/bin/pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)

    selection = "--fixture", "left-right-underflow", "--fixture", "earthquakes-2state-em"
    run(
        tmp_path / "env/bin/crosscheck",
        "run",
        *selection,
        cwd=tmp_path,
        env={"PATH": os.defpath, "HOME": str(tmp_path)},
    )
    saved = json.loads((tmp_path / "reports/latest/run.json").read_text())
    assert len(saved["targets"]) == 6
    assert "lost-mass" in {finding["cause"] for finding in saved["findings"]}


def test_help_imports_nothing_heavy():
    imported = run(sys.executable, "-c", "import sys, crosscheck.cli; print(*sys.modules)").split()
    assert not {"numpy", "numba", "torch", "pandas", "matplotlib", "pydantic"} & set(imported)
