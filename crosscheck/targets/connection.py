"""A target that can be asked questions. A lost worker costs one answer, and the next call starts a new one."""

import contextlib
import io
import itertools
import json
import threading
from dataclasses import replace
from typing import Self, cast

from pydantic import ValidationError

from crosscheck.errors import CannotRun, InputError
from crosscheck.spec.fixture import first_problem
from crosscheck.spec.model import Model
from crosscheck.spec.operations import OPERATIONS
from crosscheck.spec.tables import Json
from crosscheck.targets.process import WorkerLost, WorkerProcess, WorkerTimeout
from crosscheck.targets.protocol import Answer, Call, Declaration, Gap
from crosscheck.targets.target import Target
from crosscheck.targets.worker.session import Session
from crosscheck.targets.worker.wire import PROTOCOL

# Seconds. A call also gets time for its size, at the pace of slow pure Python.
IMPORT_TIME = {"shipped": 180.0, "other": 40.0}
FIRST_CALL_TIME = 15.0
CALL_TIME = 5.0
TIME_PER_STEP = 1e-3
TIME_PER_TRANSITION = 1e-5


class Connection:
    def __init__(self, target: Target, timeout: float | None = None) -> None:
        self.target = target
        self.declaration = Declaration(protocol=PROTOCOL, operations={})
        self.is_for_large_input = False
        self._held: Model | None = None  # the model that the worker has
        self._timeout = timeout
        self._session = None if target.functions is None else Session(lambda: target.functions)
        self._process: WorkerProcess | None = None
        self._warm: set[str] = set()
        self._ids = itertools.count()
        self._closed = False
        self._lifetime = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def version(self) -> str | None:
        """A shipped adapter names its own library's package first."""
        first = next(iter(self.declaration.packages.values()), None) if self.target.library else None
        return self.target.version or first or self.declaration.packages.get(self.target.package or "")

    def open(self) -> Self:
        if self.target.programs or (self.target.has_own_environment and not self.target.python):
            from crosscheck.targets.environments.own import in_its_environment  # few targets need it

            self.target = in_its_environment(self.target)
        hello = {"operation": "hello", "protocol": PROTOCOL, "operations": list(OPERATIONS)}
        hello |= {"scratch": str(self.target.scratch)} if self.target.scratch else {}
        seconds = max(IMPORT_TIME["shipped" if self.target.library else "other"], self._timeout or 0)
        try:
            self._start()
        except OSError as error:
            raise CannotRun(f"{self.target.name} could not be started: {error}") from None
        answer = self._exchange(hello, seconds)
        if answer.outcome != "returned":
            self._stop()
            raise CannotRun(self._load_failure(answer))
        try:
            self.declaration = Declaration.model_validate(self._with_manifest(answer.value))
        except ValidationError as error:
            raise InputError(f"{self.target.name} declares {first_problem(error)}") from None
        if (spoken := self.declaration.protocol) != PROTOCOL:
            raise CannotRun(f"{self.target.name} speaks protocol {spoken}, and this crosscheck speaks {PROTOCOL}.")
        return self

    def ask(self, call: Call, seconds: float | None = None) -> Answer:
        if objection := self.declaration.objection(call):
            return objection
        if failure := self._revive():
            return failure
        seconds = seconds or self._timeout or self.time_for(call)
        self._warm.add(call.operation)
        if not (self.is_for_large_input and self.declaration.binary and self._process):
            return self._exchange(call.request(), seconds)
        request, self._held = call.binary_request(holds_model=self._held is call.model), call.model
        return self._exchange(request, seconds)

    def send(self, request: Json, seconds: float) -> Answer:
        """A request that is not a call of one of the adapter's operations."""
        return self._revive() or self._exchange(request, seconds)

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _with_manifest(self, declared: object) -> object:
        if not isinstance(declared, dict):
            return declared
        own = {"conventions": self.target.conventions, "limits": self.target.limits}
        return declared | {name: value for name, value in own.items() if value}

    def _revive(self) -> Answer | None:
        """Start a new worker if the last was lost. Gives an answer only when that fails."""
        try:
            if self._process is None and self._session is None:
                self.open()
        except CannotRun as error:
            return Answer("crashed", message=str(error))
        return None

    def time_for(self, call: Call) -> float:
        shape = call.shape
        steps = (shape.steps or cast(int, call.arguments.get("length", 1))) * call.em_steps
        base = self.declaration.timeout or (CALL_TIME if call.operation in self._warm else FIRST_CALL_TIME)
        return float(base + steps * (TIME_PER_STEP + TIME_PER_TRANSITION * shape.states**2))

    def _exchange(self, request: Json, seconds: float) -> Answer:
        request = {"id": next(self._ids), **request}
        if self._session:
            with contextlib.redirect_stdout(io.StringIO()):
                return read_answer(self._session.reply(json.loads(json.dumps(request))))
        try:
            if not (process := self._process):
                raise WorkerLost("the run was interrupted")
            answer = read_answer(process.exchange(request, seconds))
            # A shipped adapter declines only what its library's documentation does not offer.
            return replace(answer, gap=Gap.NOT_OFFERED) if answer.gap and self.target.library else answer
        except WorkerLost as loss:
            self._stop()
            message, _, output = str(loss).partition("\n")
            return Answer("timed out" if isinstance(loss, WorkerTimeout) else "crashed", None, message, output)

    def _start(self) -> None:
        with self._lifetime:
            if not (self._session or self._closed):
                self._process = WorkerProcess(self.target.command_line(), self.target.environment())
                self._warm, self._held = set(), None

    def _stop(self) -> None:
        with self._lifetime:
            if self._process:
                self._process.stop()
                self._process = None

    def _load_failure(self, answer: Answer) -> str:
        target = self.target
        python = target.interpreter
        lines = [f"{target.name} could not be loaded: {answer.message}"]
        if not answer.message.startswith("ModuleNotFoundError"):
            lines.append(answer.traceback.rstrip())
        elif target.package:
            lines.append(f"Install it with: {python} -m {target.install_command}")
        else:
            lines.append(answer.traceback.rstrip())
            lines.append(f"Hint: put that module beside the adapter, or install it for {python}, or pass --python.")
        return "\n".join(filter(None, lines))


def read_answer(reply: Json) -> Answer:
    # Some languages write every field of a reply, and null for those that are not set.
    if reply.get("unsupported") is not None:
        return Answer("unsupported", message=str(reply["unsupported"])[:500], gap=Gap.DECLINED)
    if reply.get("error") is not None:
        error = reply["error"] if isinstance(reply["error"], dict) else {"message": reply["error"]}
        message = f"{error.get('type', 'Error')}: {error.get('message', '')}"
        return Answer("raised", message=message[:2000], traceback=str(error.get("traceback", ""))[-6000:])
    modified = reply.get("modified")
    return Answer("returned", reply.get("value"), modified=tuple(map(str, modified)) if type(modified) is list else ())
