import numpy as np
from flint import arb
from scipy.special import log_softmax

from crosscheck.referee.balls import ONE, ZERO, Balls, Table, balls, total
from crosscheck.referee.climbing import Local, as_floats, as_shares, climb
from crosscheck.referee.rules import Estimate, Rules, ratio
from crosscheck.referee.transitions.base import ExactTransitions, Moment, Tally
from crosscheck.spec.tables import Floats
from crosscheck.spec.transitions import INTERCEPTS, WEIGHTS


class Logistic(ExactTransitions):
    def moment(self, step: int, inputs: Floats | None) -> Moment:
        """A forecast goes past the last row, and the inputs then start again."""
        assert inputs is not None
        return tuple(inputs[step % len(inputs)].tolist())

    def shares(self, moment: Moment) -> Table:
        """Where each state goes, given that the sequence goes on."""
        inputs = np.array([arb(x) if isinstance(x, float) else x for x in moment], dtype=object)
        logits = self.parameters[INTERCEPTS.name] + self.parameters[WEIGHTS.name].dot(inputs)
        odds = [[logit.exp() for logit in row] for row in logits]
        return [[each / whole for each in row] for row, whole in zip(odds, map(total, odds), strict=True)]

    def matrix(self, moment: Moment) -> Table:
        shares = self.shares(moment)
        ends = self.parameters.get("end", [ZERO] * len(shares))
        return [[share * (1 - end) for share in row] for row, end in zip(shares, ends, strict=True)]

    def refit(self, tallies: list[Tally], ends: Balls | None, rules: Rules) -> dict[str, Estimate]:
        old = np.dstack([self.parameters[INTERCEPTS.name], self.parameters[WEIGHTS.name]])
        new, mass = old.copy(), np.full(len(old), ZERO)
        if tallies:
            mass = np.array(
                [total(count * ONE for _, counts in tallies for count in counts[i]) for i in range(len(old))]
            )
            inputs = as_floats([moment for moment, _ in tallies])
            design = np.column_stack([np.ones(len(inputs)), inputs])
            is_free = [INTERCEPTS.name not in rules.frozen] + [WEIGHTS.name not in rules.frozen] * inputs.shape[1]
            for i in np.flatnonzero(~(mass == 0)):
                shares = as_shares([counts[i] for _, counts in tallies], [mass[i]] * len(old))
                new[i][:, is_free] += balls(
                    _change(design @ old[i].astype(float).T, design[:, is_free], shares, int(i))
                )
        masses = np.broadcast_to(mass[:, None, None], old.shape)
        found = {
            INTERCEPTS.name: Estimate(new[..., 0], masses[..., 0]),
            WEIGHTS.name: Estimate(new[..., 1:], masses[..., 1:]),
        }
        if ends is not None:
            found["end"] = ratio(ends, mass + ends, self.parameters.get("end", np.full(len(old), ZERO)))
        return found


def _change(logits: Floats, design: Floats, shares: Floats, staying: int) -> Floats:
    """Of one state's coefficients. Those for staying are left alone, since only differences matter."""
    steps, states = shares.shape
    moving, lengths = np.arange(states) != staying, np.linalg.norm(design, axis=0).clip(min=1e-300)
    # Newton's method does not depend on the basis, but its rounding does.
    left, sizes, right = np.linalg.svd(design / lengths, full_matrices=False)
    is_told = sizes > 1e-12 * sizes.max(initial=0)
    basis, back = left[:, is_told] * np.sqrt(steps), right[is_told] / sizes[is_told, None] / lengths * np.sqrt(steps)
    change = np.zeros((states, basis.shape[1]))

    def local(point: Floats) -> Local:
        change[moving] = point.reshape(change[moving].shape)
        logs = log_softmax(logits + basis @ change.T, axis=1)
        chances, mass = np.exp(logs[:, moving]), shares.sum(axis=1)
        bends = chances[:, :, None] * (chances[:, None] - np.eye(states - 1)) * mass[:, None, None]
        hessian = np.einsum("tjk,tc,te->jcke", bends, basis, basis, optimize=True).reshape(1, point.size, point.size)
        gradient = (shares[:, moving] - mass[:, None] * chances).T @ basis
        return Local((shares * logs).sum()[None], gradient.reshape(1, -1), hessian)

    change[moving] = climb(local, np.zeros((1, change[moving].size))).reshape(change[moving].shape)
    return change @ back
