"""On the user's large input, each target has a fixed time for everything. To be slow there is not to be wrong."""

import time

from crosscheck.targets.connection import Connection
from crosscheck.targets.protocol import Answer, Call


class Allowance:
    def __init__(self, connection: Connection, seconds: float) -> None:
        self._connection = connection
        self._left = seconds
        self._timed_out = Answer("not run", message=f"timed out: its {seconds:g} s were up (--timeout gives more)")

    def ask(self, call: Call) -> Answer:
        if self._connection.declaration.objection(call):
            return self._connection.ask(call)
        if self._left <= 0:
            return self._timed_out
        started = time.monotonic()
        answer = self._connection.ask(call, self._left)
        self._left -= time.monotonic() - started
        return self._timed_out if answer.outcome == "timed out" else answer
