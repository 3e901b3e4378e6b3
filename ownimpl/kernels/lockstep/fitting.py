"""Steps of plain Baum-Welch, one after another, on data so small that a return to Python would double their cost."""

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compensated import add
from ownimpl.kernels.compiler import inlined, kernel
from ownimpl.kernels.lockstep.seams import TOLERANCE
from ownimpl.kernels.lockstep.sources import Normals, Symbols
from ownimpl.kernels.lockstep.stretches import Span
from ownimpl.kernels.lockstep.sweeps import sum_paths, zeros
from ownimpl.kernels.normals import Pooling, maximise
from ownimpl.kernels.simd import item, set_item
from ownimpl.kernels.tables import normalise_chain, normalise_rows


@inlined
def _assign(target: Floats, source: Floats) -> None:
    for n in range(target.size):
        set_item(target, n, item(source, n))


@kernel
def run_ahead(
    symbols: Symbols | None,
    normals: Normals | None,
    data: tuple[Ints, Span, float, int],
    options: tuple[bool, Pooling, float],
    parameters: tuple[Floats, Floats, Floats],
    history: Floats,
) -> int:
    """Fill `history` after its first entry, until a step gains about `tol` or needs care, and say how many were taken.

    `parameters` are the chain, the symbols' table or the layout, and any spreads. They are changed in place, and the
    source must be a view of the second.
    """
    (offsets, span, limit, block_cells), (has_end, pooling, tol), (chain, own, spreads) = data, options, parameters
    nothing = np.empty(0)
    for step in range(1, len(history)):
        counts, sums = zeros(chain.size).reshape(chain.shape), zeros(own.size).reshape(own.shape)
        scores, answers = zeros(len(offsets) - 1), (nothing, nothing, counts, sums)
        gap = sum_paths(chain, symbols, normals, None, offsets, span, limit, block_cells, scores, nothing, answers)
        high = low = 0.0
        for n in range(len(scores)):
            high, low = add(high, low, scores[n])
        if gap > TOLERANCE or not abs(high + low - history[step - 1]) >= 2 * tol:
            return step - 1
        if symbols is not None:
            normalise_rows(sums, symbols[1])
            _assign(own, sums)
        if normals is not None:
            layout, new_spreads = zeros(own.size).reshape(own.shape), zeros(spreads.size).reshape(spreads.shape)
            if not maximise(sums, own, pooling, layout, new_spreads):
                return step - 1
            _assign(own, layout)
            _assign(spreads, new_spreads)
        normalise_chain(counts, chain, has_end)
        _assign(chain, counts)
        history[step] = high + low
    return len(history) - 1
