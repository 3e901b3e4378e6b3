"""What the recorder wrote down, read back. It is JSON and .npy files; nothing is unpickled."""

import json
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from crosscheck.execution.record import Location
from crosscheck.spec.tables import Dtype

Array = Annotated[np.ndarray, BeforeValidator(np.asarray)]
INPUT = ("model", "values", "lengths", "inputs", "allowed", "weights", "options")
Fields = dict[str, Any]  # JSON, with arrays


class Site(NamedTuple):
    file: str
    line: int
    library: str
    method: str

    @property
    def location(self) -> Location:
        path, _, cell = self.file.rpartition("#") if ".ipynb#" in self.file else (self.file, "", "")
        is_below = Path(path).is_relative_to(Path.cwd())
        name = os.path.relpath(path) if is_below else Path(path).name
        return Location(file=name, line=self.line, cell=int(cell) if cell else None)


class Recorded(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    unjudged: str = ""  # why it cannot be judged


class Setting(BaseModel):
    """A documented option that moves a fit."""

    name: str  # with its value
    remedy: str
    rules: Fields


class Training(Recorded):
    max_steps: int | None = None  # None for a single step
    steps_option: str = ""
    tol: float = 0.0
    rules: Fields = {}
    settings: list[Setting] = []
    conventions: tuple[str, ...] = ()
    stop_fault: str = ""  # the known finding for a fit that stops because its first score was too high


class History(Training):
    """What an object remembers of the fit that made it."""

    steps: int = 0
    scores: list[float] = []  # the last ones


class Snapshot(Recorded):
    model: Fields = {}
    prior: Fields = {}  # of a variational model, as is the next
    posterior: Fields = {}


class Step(BaseModel):
    number: int
    before: Snapshot
    after: Snapshot = Snapshot()  # empty if the step raised


class Call(Recorded):
    site: Site
    number: int  # among the calls from its site, in its process
    time: float
    python: str
    version: str | None
    raised: str = ""
    gave_nan: bool = False
    is_sampler: bool = False
    model: Fields = {}  # after the call
    dtype: Dtype = "float64"
    values: Array = np.zeros((0, 1))  # all the sequences end to end, with NaN for a missing value
    data_type: str = ""
    lengths: Annotated[list[int], BeforeValidator(lambda given: np.asarray(given).tolist())] = []
    lags: int = 0  # how many of each sequence's steps are given, and have no state
    inputs: Array | None = None
    features: list[str] = []
    allowed: Array | None = None  # which states are, at each step
    weights: Array | None = None
    options: Fields = {}
    answers: Fields = {}
    training: Training | None = None
    steps: list[Step] = []
    input_key: str = ""  # equal for calls with the same model and data

    @property
    def steps_with_states(self) -> int:
        return len(self.values) - self.lags * len(self.lengths)

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """With a row for each step, or for each that has a state."""
        lengths = np.subtract(self.lengths, 0 if len(rows) == len(self.values) else self.lags)
        return np.split(rows, np.cumsum(lengths)[:-1])


@dataclass(frozen=True)
class Recording:
    calls: list[Call]  # a sample, in the order in which they ended
    counts: Counter[Site]  # of all calls
    modules: set[str]  # the third-party ones that were imported

    def by_site(self) -> dict[Site, list[Call]]:
        sites: dict[Site, list[Call]] = {}
        for call in self.calls:
            sites.setdefault(call.site, []).append(call)
        return sites


def read_recording(folder: Path) -> Recording:
    """The arrays stay in their files, so the folder must outlast the result."""

    @cache
    def array(name: str) -> np.ndarray:
        return np.asarray(np.load(folder / Path(name).name, mmap_mode="r", allow_pickle=False))

    calls, counts, modules = list[Call](), Counter[Site](), set[str]()
    for path in sorted(folder.glob("*.jsonl")):
        own = Counter[Site]()
        for line in path.read_text("utf-8").splitlines():
            with suppress(json.JSONDecodeError):  # a process that was killed leaves half a line
                fields = json.loads(line, object_hook=lambda each: array(each["$array"]) if "$array" in each else each)
                if "site" in fields:
                    calls.append(call := _call(fields, json.loads(line)))
                    own[call.site] = max(own[call.site], call.number)
                own |= Counter({Site(*site): count for site, count in fields.get("counts", ())})
                modules |= set(fields.get("modules", ()))
        counts += own
    return Recording(sorted(calls, key=lambda call: call.time), counts, modules)


def _call(fields: Fields, unread: Fields) -> Call:
    key = json.dumps([unread.get(name) for name in INPUT])
    try:
        return Call.model_validate(fields | {"input_key": key})
    except ValidationError:
        basics = {name: fields[name] for name in ("site", "number", "time", "python", "version", "raised")}
        return Call(**basics, unjudged="its arguments are not of the documented kinds")
