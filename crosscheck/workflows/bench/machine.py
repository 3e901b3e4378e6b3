"""The least time that a workload could take here, from the machine's measured arithmetic and memory throughput."""

import platform
import re
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import psutil

from crosscheck.spec.operations import Operation
from crosscheck.targets.worker.stopwatch import FIT_STEPS
from crosscheck.workflows.bench.workloads import DataSet

# Multiply-adds for each transition and step. A sum and a comparison cannot be fused, so Viterbi takes two.
FOR_A_MOVE = {Operation.LOG_LIKELIHOOD: 1, Operation.VITERBI: 2, Operation.POSTERIORS: 2, Operation.EM_STEP: 3}
FOR_A_FEATURE, FOR_AN_EXPONENTIAL = 2, 14


class Machine(NamedTuple):
    processor: str
    cores: int
    arithmetic: float  # multiply-adds a second, on all cores
    bandwidth: float  # bytes a second, read and written

    @classmethod
    def measured(cls) -> Self:
        cores, square = _cores(), np.ones((1536, 1536))
        product = min(timeit.repeat(lambda: square @ square, number=1, repeat=4))
        sources, targets = np.ones((2, cores, 2**25 // cores))
        with ThreadPoolExecutor(cores) as pool:
            copy = min(timeit.repeat(lambda: [*pool.map(np.copyto, targets, sources)], number=1, repeat=4))
        return cls(_processor(), cores, len(square) ** 3 / product, 2 * sources.nbytes / copy)

    def limit(self, data: DataSet, operation: Operation) -> float:
        """For the textbook's arithmetic, and for reading the data and writing the answer once."""
        if operation is Operation.FIT:
            return FIT_STEPS * self.limit(data, Operation.EM_STEP) + self.limit(data, Operation.VITERBI)
        states, features = data.states, data.sequences[0][0].size
        moves = np.count_nonzero(data.model.transition) if data.model.kind == "constant" else states**2
        density = 1
        if not data.family.is_categorical:
            density = FOR_A_FEATURE * features * (1 + (operation is Operation.EM_STEP))
            density += FOR_AN_EXPONENTIAL * (operation is not Operation.VITERBI)
        written = {Operation.VITERBI: 1, Operation.POSTERIORS: states}.get(operation, 0)
        arithmetic = (FOR_A_MOVE[operation] * moves + states * density) / self.arithmetic
        return float(sum(data.lengths) * max(arithmetic, 8 * (features + written) / self.bandwidth))


def _cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    return str(names[0]) if names else platform.processor() or platform.machine()
