"""One algorithm a file."""

from typing import Protocol, Self

from ownimpl.core.batch import Sequences
from ownimpl.emissions.base import Emission
from ownimpl.emissions.evidence import Evidence
from ownimpl.transitions.process import Process


class ModelLike(Protocol):
    """All that inference and training know of the model class."""

    process: Process
    emission: Emission

    def evidence(self, sequences: Sequences) -> Evidence: ...
    def with_parameters(self, process: Process, emission: Emission) -> Self: ...
