"""Running independent pieces of work on several cores.

Threads are started for a call and joined before it returns. No pool or lock outlives the call, so calls from
several threads, and from a forked process, are safe.
"""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def thread_count() -> int:
    """OWNIMPL_THREADS, or the number of cores that this process may use, up to 8."""
    setting = os.environ.get("OWNIMPL_THREADS")
    if not setting:
        return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
    if not setting.isdecimal() or int(setting) < 1:
        raise ValueError(f"OWNIMPL_THREADS is {setting!r}, but must be an integer of at least 1.")
    return int(setting)


def run_all(work: Callable[[Piece], Result], pieces: Sequence[Piece], threaded: bool = True) -> list[Result]:
    """`[work(piece) for piece in pieces]`, with the same results and the same first error."""
    count = min(thread_count(), len(pieces)) if threaded and len(pieces) > 1 else 1
    if count == 1:
        return [work(piece) for piece in pieces]
    results: list[Any] = [None] * len(pieces)
    errors: dict[int, BaseException] = {}
    waiting, lock = iter(range(len(pieces))), threading.Lock()

    def drain() -> None:
        while not errors:
            with lock:
                index = next(waiting, None)
            if index is None:
                return
            try:
                results[index] = work(pieces[index])
            except BaseException as error:
                errors[index if isinstance(error, Exception) else -1] = error

    helpers = [threading.Thread(target=drain) for _ in range(count - 1)]
    for helper in helpers:
        helper.start()
    drain()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[min(errors)]
    return results
