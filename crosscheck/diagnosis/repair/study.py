"""What tracing one failing case shows."""

from dataclasses import dataclass, replace

import numpy as np

from crosscheck.checks.check import Exchange
from crosscheck.diagnosis.repair.source import Patch
from crosscheck.diagnosis.repair.workshop import Workshop
from crosscheck.diagnosis.tracing.locate import Located, locate
from crosscheck.diagnosis.tracing.textbook import Table, textbook_tables
from crosscheck.diagnosis.tracing.trace import Cell, Line, Trace
from crosscheck.execution.trial import Trial
from crosscheck.judging.case import Case
from crosscheck.judging.conventions import TRANSITION_FIRST
from crosscheck.targets.protocol import Call


@dataclass(frozen=True)
class Study:
    call: Call
    trace: Trace
    tables: list[Table]
    located: Located
    stub: Line | None  # a `pass` that ran

    @property
    def line(self) -> Line | None:
        miss = self.located.miss
        if miss and miss.identity:
            return miss.write.line
        return self.located.misshapen or (miss.write.line if miss else self.trace.raised or self.stub)

    def distance(self, line: Line) -> float:
        """How far a line is from being the likely cause."""
        trace, miss = self.trace, self.located.miss
        if line == self.stub:
            return 0
        if not (focus := self.line) or line not in trace.times:
            return 0.5
        is_near = any({focus, line} <= lines for lines in trace.frames.values())
        is_late = bool(
            miss and focus == miss.write.line and not miss.is_unset and trace.times[line][0] > miss.write.time
        )
        is_close = abs(line.number - focus.number) <= 4
        base = 0 if line == focus else 0.25 if is_near and is_close else 0.5 if is_near else 0.75
        return base + 1.5 * is_late + 1.5 * (line in self.located.cleared and line != focus)


def study(workshop: Workshop, patch: Patch, trial: Trial, exchange: Exchange, like: Study | None = None) -> Study:
    """A small case is full of coincidences, so which variable is which table is taken from the study `like` it."""
    call = exchange.question.call
    if call.em_steps > 1:  # later steps fill the tables again, with other numbers
        call = replace(call, arguments=call.arguments | {"steps": 1})
        exchange = exchange._replace(answer=replace(exchange.answer, value=None))
    trace = workshop.trace(patch, call)
    if exchange.answer.outcome == "returned":
        trace.raised = None
    known = like.located.miss.identity if like and like.located.miss else None
    is_textbook = call.sequences and not call.options and TRANSITION_FIRST not in trial.declaration.conventions
    inputs = [call.inputs] if isinstance(call.inputs, np.ndarray) else call.inputs
    is_whole = call.sequences == trial.fixture.sequences
    case = trial.case if is_whole else Case(trial.fixture.changed(sequences=call.sequences, inputs=inputs))
    with np.errstate(all="ignore"):
        tables = textbook_tables(case, call.operation.stage) if is_textbook and (known or not like) else []
        located = locate(trace, tables, trial, exchange, known)
    if like:
        located = replace(located, right_tables=like.located.right_tables, misshapen=like.located.misshapen)
    stubs = (line for line in trace.times if workshop.source(line.file).lines[line.number - 1].split()[:1] == ["pass"])
    return Study(call, trace, tables, located, next(stubs, None))


def held_against(found: Study, mended: Trace) -> Study:
    """The mended code has the last word on what the cell should be, at the code's own scale."""
    if not (miss := found.located.miss) or not isinstance(miss.value, float) or miss.is_unset:
        return found

    def written(trace: Trace) -> list[Cell]:
        own = (each for each in trace.variables if (each.name, each.frame) == (miss.variable, miss.frame))
        return [
            write.cells[miss.keys]
            for each in own
            for write in each.writes
            if write.line == miss.write.line and miss.keys in write.cells
        ]

    before, after = written(found.trace), written(mended)
    if not (after and before[-1:] == [miss.value] and (len(before) == len(after) or miss.identity)):
        return found
    exact = None if after[-1] == miss.value else replace(miss, right=after[-1], is_relative=False)
    return replace(found, located=replace(found.located, miss=exact))
