"""What the referee expects of a stopwatch's answer. A wrong answer earns no time."""

from functools import cached_property

import numpy as np

from crosscheck.checks.decoding import expect_viterbi, read_decoding
from crosscheck.checks.inference.likelihood import tuple_of
from crosscheck.judging.case import Case
from crosscheck.judging.expectation import Expectation
from crosscheck.judging.parameters import Estimates, expect_model
from crosscheck.judging.parts import Numbers, score
from crosscheck.referee.problem import Problem
from crosscheck.referee.rules import Estimate
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation
from crosscheck.spec.sequences import PackedSteps, Steps
from crosscheck.spec.tables import Dtype, Json
from crosscheck.targets.worker.stopwatch import FIT_STEPS
from crosscheck.workflows.bench.workloads import DataSet

ENDS = ("first", "last")


class Reference:
    def __init__(self, data: DataSet) -> None:
        self.data, self.case = data, self._case(data, data.model, len(data.sequences))

    @staticmethod
    def _case(data: DataSet, model: Model, count: int) -> Case:
        sequences: list[Steps] = [PackedSteps(sequence) for sequence in data.sequences[:count]]
        return Case(Fixture(id=data.name, model=model, sequences=sequences, inputs=data.inputs), is_large=True)

    def expectation(self, operation: Operation, dtype: Dtype) -> Expectation:
        """Paths and posteriors are judged on the first sequence and the last, and a fit's path on the first."""
        case, last = self.case, len(self.data.sequences) - 1
        if operation is Operation.LOG_LIKELIHOOD:
            total = case.referee.ask(lambda problem: problem.log_likelihood())
            return Expectation.of("log_likelihood", score(total, case.tolerance(dtype)))
        if operation is Operation.EM_STEP:
            return expect_model(self.data.model, self._after(1), case.tolerance(dtype))
        if operation is Operation.FIT:
            model = expect_model(self.data.model, self._after(FIT_STEPS), case.tolerance(dtype), growth=FIT_STEPS)

            def read(value: object) -> Json:
                fitted, path = tuple_of("model", "path")(value).values()
                return model.read(fitted) | {"path": read_decoding(path)["path"]}

            return Expectation(model.parts | {"path": expect_viterbi(self._fitted, 0, dtype).parts["path"]}, read)
        ends = dict(zip(ENDS, (0, last), strict=True))
        if operation is Operation.VITERBI:
            paths = {name: expect_viterbi(case, n, dtype).parts["path"] for name, n in ends.items()}
            return Expectation(
                paths, lambda value: {k: read_decoding(v)["path"] for k, v in tuple_of(*ENDS)(value).items()}
            )
        tables = {
            name: np.asarray(case.about(n, "rows", lambda lattice: lattice.posteriors)) for name, n in ends.items()
        }
        return Expectation(
            {name: Numbers(tables[name], case.tolerance(dtype, n).probability) for name, n in ends.items()},
            tuple_of(*ENDS),
        )

    def _after(self, steps: int) -> Estimates:
        def train(problem: Problem) -> dict[str, Estimate]:
            return problem.after(steps - 1, self.case.rules).em_step(self.case.rules)

        return self.case.once(("after", steps), lambda: self.case.referee.ask(train))

    @cached_property
    def _fitted(self) -> Case:
        tables = {name: value for name, (value, *_) in self._after(FIT_STEPS).items()}
        return self._case(self.data, self.data.model.with_tables(**tables), 1)
