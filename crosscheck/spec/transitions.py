"""Every kind of transitions, and the matrix that leads into each step."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from crosscheck.spec.family import Parameter, Role
from crosscheck.spec.tables import Constraint, Floats, Tables

Kind = Literal["constant", "logistic", "periodic"]
KINDS: tuple[Kind, ...] = get_args(Kind)
TRANSITION = Parameter("transition", Role.PROBABILITY, Constraint.DISTRIBUTION, ("states", "states"))
MATRICES = Parameter("transition.matrices", Role.PROBABILITY, Constraint.DISTRIBUTION, ("period", "states", "states"))
INTERCEPTS = Parameter("transition.intercepts", Role.SLOPE, Constraint.REAL, ("states", "states"))
WEIGHTS = Parameter("transition.weights", Role.SLOPE, Constraint.REAL, ("states", "states", "inputs"))
PARAMETERS: Mapping[Kind, tuple[Parameter, ...]] = {
    "constant": (TRANSITION,),
    "logistic": (INTERCEPTS, WEIGHTS),
    "periodic": (MATRICES,),
}


@dataclass(frozen=True, eq=False)
class Transitions:
    """Algorithms ask for the matrix of a step, so that they need not know whether it changes."""

    kind: Kind
    tables: Tables  # the model's

    def into(self, step: int, inputs: Floats | None = None) -> Floats:
        """`inputs` is the whole table beside the sequence. With an end, a row sums to less than 1."""
        if self.kind != "logistic":
            return self.matrices[(step - 1) % len(self.matrices)]
        assert inputs is not None
        logits = self.tables[INTERCEPTS.name] + self.tables[WEIGHTS.name] @ inputs[step]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True) * (1 - np.reshape(self.tables.get("end", 0), (-1, 1)))

    @property
    def matrices(self) -> Floats:
        """All that it can use. Logistic transitions have no such list, and get the one for inputs of 0."""
        if self.kind == "logistic":
            return self.into(0, np.zeros((1, self.input_count)))[None]
        return self.tables[MATRICES.name] if self.kind == "periodic" else self.tables[TRANSITION.name][None]

    @property
    def input_count(self) -> int:
        return int(self.tables[WEIGHTS.name].shape[-1]) if self.kind == "logistic" else 0

    @property
    def free_parameters(self) -> int:
        """Only the differences within a row of logits matter."""
        sizes = (self.tables[parameter.name].size for parameter in PARAMETERS[self.kind])
        states = len(self.tables["start"])
        return sum(sizes) // states * (states - 1)
