from functools import cached_property

import numpy as np
from flint import arb

from crosscheck.referee.balls import ONE, ZERO, Balls, Imprecise
from crosscheck.referee.emissions.base import Observation
from crosscheck.referee.emissions.gaussian import Gaussian
from crosscheck.referee.rules import Estimate, Rules

# A regressor that the others explain but for this share of its square is one of them, to every digit of a float.
COLLINEAR = arb(2) ** -100


class Regression(Gaussian):
    @cached_property
    def coefficients(self) -> Balls:
        """(K, D, P), in the order of `regressors`."""
        tables = [self.parameters[name] for name in ("intercepts", "weights") if name in self.parameters]
        return np.dstack([*tables, *np.moveaxis(self.parameters.get("lag_weights", np.empty((0, 0))), 1, 0)])

    def regressors(self, observation: Observation) -> Balls:
        """1, the inputs, and the steps before. One can be missing only where the step itself is."""
        return np.array([ONE, *(ZERO if x is None else x for x in observation[self.features :])], dtype=object)

    def means(self, observation: Observation) -> Balls:
        return self.coefficients.dot(self.regressors(observation))

    def _unstacked(self, table: Balls) -> dict[str, Balls]:
        inputs, lagged = np.split(table[..., 1:], [self.spec.input_count], axis=2)
        lagged = lagged.reshape(*table.shape[:2], self.spec.lags, self.features).swapaxes(1, 2)
        parts = {"intercepts": table[..., 0], "weights": inputs, "lag_weights": lagged}
        return {name: part for name, part in parts.items() if name in self.parameters}

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        design, new = np.array([self.regressors(each) for each in observations]), self.coefficients.copy()
        names = ["intercepts"] + ["weights"] * self.spec.input_count + ["lag_weights"] * self.spec.lags * self.features
        free = [p for p, name in enumerate(names) if name not in rules.frozen]
        mass, unit, blur = np.full((3, *new.shape), ZERO)
        scatters, counts = [], []
        for k in self.states:
            x, marks, doubt = self.completed(observations, weights, k)
            solved: dict[bytes, tuple[Balls, Balls, Balls]] = {}
            for d in range(self.features):
                if (rows := (marks[:, d] == 1).tobytes()) not in solved:
                    weighted = (design * marks[:, d, None]).T * weights[:, k]
                    solved[rows] = weighted, (gram := weighted @ design), _inverse(gram, free)
                weighted, gram, inverse = solved[rows]
                new[k, d] += inverse @ (weighted @ (x[:, d] - design.dot(new[k, d])))
                mass[k, d] = ZERO if inverse.diagonal()[free].prod() == 0 else gram[0, 0]
                lengths = np.sqrt(abs(gram.diagonal()))
                size = abs(new[k, d]) @ lengths + ((x[:, d] * weights[:, k]) @ x[:, d]).abs_upper().sqrt()
                unit[k, d], blur[k, d] = np.sqrt(abs(inverse.diagonal())) * size, abs(inverse) @ lengths * size
            scatters.append(self.scatter((x - design @ new[k].T) * marks, weights[:, k]) + doubt)
            counts.append(weights[:, k] @ marks)
        parts = [self._unstacked(table) for table in (new, mass, _midpoints(unit), _midpoints(blur))]
        covariances = self.pooled(np.array(scatters), np.array(counts), np.full(new.shape[:2], ZERO), rules)
        return {name: Estimate(*(part[name] for part in parts)) for name in parts[0]} | {"covariances": covariances}


def _midpoints(sizes: Balls) -> Balls:
    return np.asarray(np.frompyfunc(arb.abs_upper, 1, 1)(sizes))


def _inverse(gram: Balls, free: list[int]) -> Balls:
    """Of the free rows and columns, by the sweep operator. One that repeats those before it is left out, as 0."""
    table, swept = gram.copy(), np.zeros(len(gram), dtype=bool)
    for p in free:
        if (pivot := table[p, p]) <= COLLINEAR * gram[p, p]:
            continue
        if not pivot > 0:
            raise Imprecise
        column = table[:, p] / pivot
        table -= np.outer(column, table[p])
        table[:, p] = table[p] = column
        table[p, p], swept[p] = -1 / pivot, True
    return np.where(np.outer(swept, swept), -table, np.array(ZERO))
