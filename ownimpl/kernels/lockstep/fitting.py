"""Steps of plain Baum-Welch, one after another, on data so small that a return to Python would double their cost."""

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compensated import add
from ownimpl.kernels.compiler import kernel
from ownimpl.kernels.lockstep.seams import TOLERANCE
from ownimpl.kernels.lockstep.sources import Normals, Symbols
from ownimpl.kernels.lockstep.stretches import Span
from ownimpl.kernels.lockstep.sweeps import sum_paths, zeros
from ownimpl.kernels.normals import Pooling, maximised
from ownimpl.kernels.tables import normalise_chain, normalise_rows


@kernel
def run_ahead(
    chain: Floats,
    symbols: Symbols | None,
    normals: Normals | None,
    data: tuple[Ints, Span, float, int],
    has_end: bool,
    pooling: Pooling,
    tol: float,
    history: Floats,
) -> tuple[int, Floats, Floats, Floats, Floats]:
    """Fill `history` after its first entry, until a step gains about `tol` or needs care.

    It returns the number of steps taken, and the chain, symbols' table, layout and spreads that they led to.
    """
    (offsets, span, limit, block_cells), nothing, steps = data, np.empty(0), 0
    table, layout, spreads = nothing.reshape(0, 0), nothing.reshape(0, 0, 0), nothing.reshape(0, 0, 0)
    if symbols is not None:
        table = symbols[1]
    if normals is not None:
        layout = normals[1]
    while steps + 1 < len(history):
        counts, gap, scores = zeros(chain.size).reshape(chain.shape), 0.0, nothing
        new_table, new_layout, new_spreads = table, layout, spreads
        if symbols is not None:
            found = zeros(table.size).reshape(table.shape)
            answers = nothing, nothing, counts, found
            gap, scores, _ = sum_paths(
                chain, (symbols[0], table), None, None, offsets, span, limit, block_cells, answers
            )
            normalise_rows(found, table)
            new_table = found
        if normals is not None:
            sums, source = zeros(layout.size).reshape(layout.shape), (normals[0], layout, layout)
            gap, scores, _ = sum_paths(
                chain, None, source, None, offsets, span, limit, block_cells, (nothing, nothing, counts, sums)
            )
            new_layout, new_spreads = maximised(sums, layout, pooling)
        high = low = 0.0
        for n in range(len(scores)):
            high, low = add(high, low, scores[n])
        if gap > TOLERANCE or len(new_layout) < len(layout) or not abs(high + low - history[steps]) >= 2 * tol:
            break
        normalise_chain(counts, chain, has_end)
        chain, table, layout, spreads, steps = counts, new_table, new_layout, new_spreads, steps + 1
        history[steps] = high + low
    return steps, chain, table, layout, spreads
