"""How long crosscheck itself takes on a user's data of real size: the whole command, from the files to the report."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from crosscheck.execution.record import Timing, Workload
from crosscheck.spec.emission import Emission
from crosscheck.spec.families import CATEGORICAL
from crosscheck.spec.model import Model

TARGET = "ownimpl"
WATCH_INTERVAL = 0.05


class OwnData(NamedTuple):
    name: str
    states: int
    symbols: int
    sequences: int
    steps: int  # in each

    @property
    def workload(self) -> Workload:
        return Workload(
            id=self.name,
            name=self.name,
            operation="judging",
            family=CATEGORICAL.name,
            states=self.states,
            sequences=self.sequences,
            steps=self.sequences * self.steps,
            in_grid=False,
        )


OWN_DATA = (OwnData("judge-tagger", 50, 20_000, 500, 20), OwnData("judge-genome", 8, 4, 1, 5_000_000))


def time_judging(data: OwnData, folder: Path) -> Timing:
    """The memory is that of the command and its worker together."""
    rng = np.random.default_rng(0)
    start, *transition = rng.dirichlet(np.ones(data.states), data.states + 1)
    emission = Emission.of(CATEGORICAL, probs=rng.dirichlet(np.ones(data.symbols), data.states))
    (folder / "model.json").write_text(json.dumps(Model.of(start, np.array(transition), emission).json))
    np.save(folder / "data.npy", rng.integers(data.symbols, size=(data.sequences, data.steps, 1)))
    options = {"--model": folder / "model.json", "--data": folder / "data.npy", "--out": folder / data.name}
    words = [str(word) for pair in options.items() for word in pair]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(
        [sys.executable, "-m", "crosscheck", "run", "--target", TARGET, *words], stdout=subprocess.DEVNULL
    ) as command:
        while command.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [command, *command.children(recursive=True)]))
            time.sleep(WATCH_INTERVAL)
    if command.returncode:
        return Timing(target=TARGET, workload=data.name, note=f"error: the command exited with {command.returncode}")
    seconds, note = time.perf_counter() - started, f"a whole `crosscheck run`, in {peak / 1e6:,.0f} MB"
    return Timing(target=TARGET, workload=data.name, seconds=seconds, peak_memory=peak, note=note)
