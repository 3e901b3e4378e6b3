"""What a fit from data alone does, or says, about data that do not suit the family that was asked for."""

import math
from collections.abc import Iterator

import numpy as np

from ownimpl.core.batch import Batch
from ownimpl.emissions.base import Emission, Family
from ownimpl.emissions.gamma import Gamma
from ownimpl.emissions.lognormal import LogNormal
from ownimpl.emissions.product import Product
from ownimpl.emissions.von_mises import VonMises
from ownimpl.emissions.zero_inflated import ZeroInflated


def _parts(product: Product, batch: Batch) -> Iterator[tuple[Family, Batch]]:
    for part, span in zip(product.parts, product.columns, strict=True):
        yield part, batch.columns(span.start, span.stop)


def with_zeros_apart(blank: Family, batch: Batch) -> tuple[Family, list[str]]:
    """A family of positive amounts cannot be fitted to a 0, so there the zeros get a probability of their own."""
    if isinstance(blank, Product):
        parts, notes = zip(*(with_zeros_apart(*pair) for pair in _parts(blank, batch)), strict=True)
        return Product(parts), [note for own in notes for note in own]
    if not isinstance(blank, Gamma | LogNormal) or not (zeros := np.count_nonzero(batch.numeric() == 0)):
        return blank, []
    note = f"The data have {zeros} zero(s), which no {blank.family} distribution gives. It is fitted as zero_inflated."
    return ZeroInflated(np.full((blank.size, blank.width), 0.5), blank), [note]


def remarks(emission: Emission, batch: Batch) -> list[str]:
    if isinstance(emission, Product):
        return [note for pair in _parts(emission, batch) for note in remarks(*pair)]
    if isinstance(emission, VonMises) and (np.abs(batch.numeric()) > 4 * math.pi).any():
        return ["Angles are taken as radians, but some are beyond two turns. If they are degrees, convert them."]
    return []
