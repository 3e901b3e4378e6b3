"""With few states a step is mostly loop counting, and waiting for stores. A constant number of states removes both."""

from collections.abc import Callable
from typing import Any, TypeVar

from ownimpl.kernels.compiler import inlined, stage
from ownimpl.kernels.lockstep.memory import Block, Memory

Arguments = TypeVar("Arguments")


def unrolled(body: Callable[[int, bool, Arguments, Block, Memory], None]) -> Callable[[Arguments, Block, Memory], None]:
    """A stage from `body(size, is_few, arguments, block, memory)`, which holds a copy of it for 2, 3 and 4 states."""
    copy = inlined(body)

    def choose(arguments: Any, block: Block, memory: Memory) -> None:
        if memory.size == 2:
            copy(2, True, arguments, block, memory)
        elif memory.size == 3:
            copy(3, True, arguments, block, memory)
        elif memory.size == 4:
            copy(4, True, arguments, block, memory)
        else:
            copy(memory.size, False, arguments, block, memory)

    choose.__qualname__ = body.__qualname__
    return stage(choose)
