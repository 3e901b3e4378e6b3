"""What a right answer to one call looks like."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from crosscheck.judging.parts import Fields, Numbers, Part
from crosscheck.judging.verdicts import SUCCESSES, Judgement, combined, malformed, severity
from crosscheck.spec.tables import Floats, Json
from crosscheck.targets.protocol import Answer, Gap

Reader = Callable[[object], Json]
# At float32 a convention can lie within the tolerance. It is still named if it fits this much better.
CLEAR_PASS = 0.05
# These come from a slip in the code, whatever the input, so they never count as a refusal.
SLIPS = (
    "NameError", "UnboundLocalError", "ReferenceError", "AttributeError", "ImportError", "ModuleNotFoundError",
    "SyntaxError", "RecursionError", "MemoryError",
)  # fmt: skip


class Malformed(Exception):
    """An answer that is not of the kind asked for."""

    def __init__(self, message: str, symptom: str = "shape") -> None:
        super().__init__(message)
        self.symptom = symptom


@dataclass
class Expectation:
    """`read` splits an answer into the named parts. It leaves out those that an adapter need not give."""

    parts: dict[str, Part]
    read: Reader
    may_raise: bool = False
    # The named, legitimate variants that an answer might be following.
    conventions: Callable[[object], Iterable[tuple[str, "Expectation"]]] = lambda _: ()

    @classmethod
    def of(cls, name: str, part: Part) -> "Expectation":
        return cls({name: part}, lambda value: {name: value})

    def judge(self, answer: Answer) -> Judgement:
        if self.may_raise and is_refusal(answer):
            return Judgement("pass", f"raised, as it may here: {answer.message}", choice="raised")
        if answer.outcome != "returned":
            return without_value(answer)
        return self.closest(answer.value)[0]

    def closest(self, value: object) -> tuple[Judgement, "Expectation"]:
        """The verdict, and the textbook or the convention that it was reached against."""
        best = self.judge_value(value), self
        if best[0].excess > CLEAR_PASS and best[0].kind not in ("NaN", "shape"):
            for name, variant in self.conventions(value):
                other = variant.judge_value(value)
                is_needed = best[0].failed or (other.verdict == "pass" and best[0].verdict == "convention")
                is_closer = other.verdict == "pass" and other.excess < CLEAR_PASS * best[0].excess
                if other.verdict in SUCCESSES and (is_needed or is_closer):
                    effect = abs(best[0].error) if best[0].error else None
                    names = " and ".join(filter(None, (name, other.convention)))
                    return replace(other, verdict="convention", convention=names, effect=effect), variant
                if other.verdict not in SUCCESSES and severity(other) < severity(best[0]):
                    best = other, variant
        return best

    def judge_value(self, value: object) -> Judgement:
        try:
            fields = self.fields(value)
        except Malformed as fault:
            return malformed(fault.symptom, str(fault))
        if spoilt := [name for name, array in fields.items() if np.isnan(array).any()]:
            index = tuple(int(i) for i in np.argwhere(np.isnan(fields[spoilt[0]]))[0])
            expected = float(self.parts[spoilt[0]].right[index])
            found = replace(malformed(f"NaN in {', '.join(spoilt)}", "", spoilt[0]), index=index, actual=np.nan)
            return replace(found, message=f"{found.place} is NaN, not {expected:.7g}", expected=expected, digits=0.0)
        if not fields:
            return Judgement("unsupported", f"gives no {', '.join(self.parts)}", Gap.NOT_OFFERED)
        return combined(self.parts[name].judge(name, fields) for name in fields)

    def fields(self, value: object) -> Fields:
        read = self.read(value)
        return {name: as_array(read[name], name, part.right.shape) for name, part in self.parts.items() if name in read}

    def same(self, first: object, second: object) -> bool:
        """Whether two answers agree with each other on the parts that both give. NaN agrees with nothing."""
        try:
            one, other = self.fields(first), self.fields(second)
        except Malformed:
            return False
        shared = [name for name in one if name in other]
        return bool(shared) and all(self.parts[name].same(one[name], other[name]) for name in shared)


def where_defined(parts: dict[str, Numbers], read: Reader) -> Expectation:
    """Where a right value is NaN there is none, and an answer may hold anything, NaN included."""

    def reader(value: object) -> Json:
        given = read(value)
        return {
            name: np.where(is_open[name], 0, as_array(given.get(name), name, part.right.shape))
            for name, part in parts.items()
        }

    is_open, defined = {name: np.isnan(part.right) for name, part in parts.items()}, dict[str, Part]()
    for name, part in parts.items():
        pairs = (0.0, part.right), (np.inf, part.allowed), (1.0, part.unit)
        right, allowed, unit = (np.where(is_open[name], instead, own) for instead, own in pairs)
        defined[name] = Numbers(right, allowed, unit)
    return Expectation(defined, reader)


def as_array(value: object, name: str, shape: tuple[int, ...] | None) -> Floats:
    try:
        array = np.asarray(value, dtype=float) if value is not None and not isinstance(value, bool) else None
    except (TypeError, ValueError, OverflowError):
        array = None
    if array is None:
        hint = " (is a `return` missing?)" if value is None else ""
        raise Malformed(f"{name} should be {'numbers' if shape != () else 'a number'}, not {value!r:.80}{hint}")
    if shape is None:
        return array
    # An axis of length 1, more or less, cannot change what an entry means.
    if [size for size in array.shape if size != 1] != [size for size in shape if size != 1]:
        raise Malformed(f"{name} has shape {array.shape}, not {shape}")
    return array.reshape(shape)


def is_refusal(answer: Answer) -> bool:
    return answer.outcome == "raised" and answer.message.partition(":")[0] not in SLIPS


def without_value(answer: Answer) -> Judgement:
    if answer.outcome == "unsupported":
        return Judgement("unsupported", answer.message, answer.gap or Gap.DECLINED)
    if answer.outcome == "not run":
        return Judgement("inconclusive", answer.message, answer.gap or Gap.UNFINISHED)
    headline = answer.message.partition("\n")[0]
    # The same exception quotes other numbers on other input.
    kind = re.sub(r"\[.*\]?|(?<!\w)-?\d[\d.e+-]*", "#", headline)[:100]
    return Judgement("error", headline[:300], f"raises {kind}" if answer.outcome == "raised" else answer.outcome)
