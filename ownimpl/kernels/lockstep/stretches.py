"""Cutting rows into stretches, and taking those eight at a time.

A chain forgets where it began. So a piece of a long sequence starts a margin early from a guess, and runs a margin
past its end. `seams` checks that the margins were wide enough.
"""

from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compiler import builder, inlined, stage
from ownimpl.kernels.lockstep.lanes import WIDTH, as_floats, gather, places_at
from ownimpl.kernels.simd import Lanes, item, where_greater

Span = tuple[int, int, int, int, int]
"""(first, stop, origin, margin, piece): the rows to answer for; the row that the data's arrays begin with; the
width of a margin; and about the most rows that a piece should answer for.
"""

# The fields of a stretch. Its sequence has the rows OPENS to CLOSES. It reads BEGIN to END, and answers for FIRST to
# STOP. SEQUENCE and PLACE, its place in the order of the rows, are counted from the span's first.
OPENS, BEGIN, FIRST, STOP, END, CLOSES, SEQUENCE, PLACE = range(8)
_FIELDS, _CLASSES = 8, 1024


class Bundle(NamedTuple):
    """Stretches `at`, `at` + 1, ..., of which `used` are real. Steps are counted from each one's BEGIN."""

    at: int
    used: int
    shortest: int
    longest: int
    since: int
    """No stretch needs the backward pass before this step."""
    first: Lanes
    stop: Lanes
    end: Lanes
    weight: Lanes


@inlined
def field(stretches: Ints, name: int, index: int) -> int:
    value: int = item(stretches, (index // WIDTH * _FIELDS + name) * WIDTH + index % WIDTH)
    return value


@inlined
def _pieces(rows: int, length: int, margin: int) -> int:
    return 1 if rows < 4 * margin or rows <= length + margin else -(-rows // length)


@builder
def cut(offsets: Ints, span: Span, after: int) -> tuple[Ints, int]:
    """The stretches, shortest first, and their number. `after` is the margin past a piece's end."""
    first, stop, _, margin, piece_rows = span
    lanes = -(-(stop - first) // (WIDTH * piece_rows)) * WIDTH
    length = -(-(stop - first) // lanes)
    while True:  # A few pieces too many would cost a whole bundle.
        count = most = 0
        for n in range(len(offsets) - 1):
            rows = min(offsets[n + 1], stop) - max(offsets[n], first)
            count, most = count + _pieces(rows, length, margin), max(most, rows)
        if count <= lanes or count == len(offsets) - 1 or length > piece_rows:
            break
        length += length // 16 + 1
    most = min(most, max(length + margin, 4 * margin)) + 2 * margin
    stretches = np.empty((count + WIDTH) * _FIELDS, np.int64)
    classes = min(most, _CLASSES) + 1 if count > WIDTH else 1
    ranks = np.empty(classes + 1, np.int64)
    for rank in range(classes + 1):
        ranks[rank] = 0
    for is_counted in (False, True):  # A counting sort.
        place = 0
        for n in range(len(offsets) - 1):
            opens, closes = offsets[n], offsets[n + 1]
            low, rows = max(opens, first), min(closes, stop) - max(opens, first)
            pieces = _pieces(rows, length, margin)
            for piece in range(pieces):
                own, past = low + rows * piece // pieces, low + rows * (piece + 1) // pieces
                begin, end = max(own - margin, opens), min(past + after, closes)
                # Pieces of one sequence stay together, so that a seam that does not hold is soon seen.
                rank = (rows // pieces + 2 * margin * (pieces > 1)) * (classes - 1) // most
                if not is_counted:
                    ranks[rank + 1] += 1
                    continue
                index, fields = ranks[rank], (opens, begin, own, past, end, closes, n, place)
                # The last stretch also fills the lanes that are left over.
                for lane in range(index % WIDTH, WIDTH if index == count - 1 else index % WIDTH + 1):
                    for name in range(_FIELDS):
                        stretches[(index // WIDTH * _FIELDS + name) * WIDTH + lane] = fields[name]
                    fields = (opens, begin, past, past, end, closes, n, place)
                ranks[rank], place = index + 1, place + 1
        for rank in range(classes):
            ranks[rank + 1] += ranks[rank]
    return stretches, count


@stage
def bundled(stretches: Ints, at: int, count: int, weights: Floats) -> Bundle:
    shortest, longest, since = 1 << 62, 0, 1 << 62
    for index in range(at, min(at + WIDTH, count)):
        begin = field(stretches, BEGIN, index)
        steps = field(stretches, END, index) - begin
        shortest, longest = min(shortest, steps), max(longest, steps)
        since = min(since, field(stretches, FIRST, index) - begin - 1)
    base = at * _FIELDS
    begins = as_floats(places_at(stretches, base + BEGIN * WIDTH))
    first = as_floats(places_at(stretches, base + FIRST * WIDTH)) - begins
    stop = as_floats(places_at(stretches, base + STOP * WIDTH)) - begins
    end = as_floats(places_at(stretches, base + END * WIDTH)) - begins
    weight = begins * 0.0 + 1.0
    if len(weights):
        weight = gather(weights, 0, places_at(stretches, base + SEQUENCE * WIDTH))
    return Bundle(at, min(WIDTH, count - at), shortest, longest, max(since, 0), first, stop, end, weight)


@inlined
def own(bundle: Bundle, step: int, then: Lanes, otherwise: float) -> Lanes:
    """`then` in the lanes that answer for this step."""
    return where_greater(bundle.first, step, otherwise, where_greater(bundle.stop, step, then, otherwise))


@inlined
def row_at(stretches: Ints, bundle: Bundle, lane: int, step: int) -> int:
    at = bundle.at * _FIELDS + lane
    row: int = min(item(stretches, at + BEGIN * WIDTH) + step, item(stretches, at + END * WIDTH) - 1)
    return row
