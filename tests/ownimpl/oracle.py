"""Expected values by enumerating paths, with densities from scipy.stats. It works on a model's JSON form."""

from itertools import pairwise, product

import numpy as np
from scipy import special, stats

from crosscheck.spec.paths import tables_in


def assert_close(found, expected, rtol=1e-11, atol=1e-14):
    found, expected = np.asarray(found, dtype=float), np.asarray(expected, dtype=float)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol, equal_nan=False)


def numeric_fields(fields):
    """Each array of a model's JSON form, by path."""
    return {path: np.array(value) for path, value in tables_in(fields).items() if path != "trials"}


def assert_same_model(found, expected, **tolerances):
    found, expected = (numeric_fields(m if isinstance(m, dict) else m.to_dict()) for m in (found, expected))
    assert found.keys() == expected.keys()
    for name in found:
        assert_close(found[name], expected[name], **tolerances)


def normal_density(x, mean, covariances, kind, index):
    covariance = np.array(covariances)[index[:-1] if kind == "tied" else index]
    matrix = covariance if kind in ("full", "tied") else covariance * np.eye(len(x))
    seen = ~np.isnan(x)
    return stats.multivariate_normal.pdf(x[seen], np.array(mean)[seen], matrix[np.ix_(seen, seen)])


def component_densities(e, state, x):
    return np.array(
        [
            weight * normal_density(x, e["means"][state][m], e["covariances"], e["covariance_type"], (state, m))
            for m, weight in enumerate(e["weights"][state])
        ]
    )


def by_feature(e, k):
    """One state's distribution, for the families whose features are independent."""
    p = {name: np.array(value)[k] for name, value in e.items() if isinstance(value, list)}
    return {
        "gaussian": lambda: stats.norm(p["means"], np.sqrt(p["covariances"])),
        "poisson": lambda: stats.poisson(p["rates"]),
        "bernoulli": lambda: stats.bernoulli(p["probs"]),
        "exponential": lambda: stats.expon(scale=1 / p["rates"]),
        "lognormal": lambda: stats.lognorm(np.sqrt(p["log_variances"]), scale=np.exp(p["log_means"])),
        "gamma": lambda: stats.gamma(p["shapes"], scale=1 / p["rates"]),
        "student_t": lambda: stats.t(p["dofs"], p["locations"], p["scales"]),
        "negative_binomial": lambda: stats.nbinom(p["sizes"], p["sizes"] / (p["sizes"] + p["means"])),
        "von_mises": lambda: stats.vonmises(p["concentrations"], p["directions"]),
    }[e["family"]]()


def feature_densities(e, k, x):
    if e["family"] != "zero_inflated":
        own = by_feature(e, k)
        return own.pmf(x) if hasattr(own.dist, "pmf") else own.pdf(x)
    zero, is_count = np.array(e["zero_probs"][k]), hasattr(by_feature(e["base"], k).dist, "pmf")
    others = (1 - zero) * feature_densities(e["base"], k, x)
    return np.where(x == 0, zero + (others if is_count else 0), others)


def lags_of(e):
    return len(e["lag_weights"][0]) if "lag_weights" in e else max(map(lags_of, e.get("parts", ())), default=0)


def columns_of(e):
    if e["family"] in ("categorical", "product"):
        return sum(map(columns_of, e["parts"])) if "parts" in e else 1
    name = next(name for name in ("means", *e) if isinstance(e.get(name), list))
    return np.shape(e[name])[-1]


def density(e, k, rows, inputs=None):
    """Of the last row, which has these inputs."""
    x, family = rows[-1], e["family"]
    if np.isnan(x).all():
        return 1.0
    if family == "product":
        columns = np.split(rows, np.cumsum([*map(columns_of, e["parts"])])[:-1], axis=1)
        return np.prod([density(part, k, own, inputs) for part, own in zip(e["parts"], columns, strict=True)])
    if family == "regression":
        mean = e["intercepts"][k] + (np.dot(e["weights"][k], inputs) if "weights" in e else np.zeros(len(x)))
        mean += sum(np.dot(e["lag_weights"][k][lag], rows[-2 - lag]) for lag in range(lags_of(e)))
        return normal_density(x, mean, e["covariances"], e["covariance_type"], (k,))
    if family == "gaussian":
        return normal_density(x, e["means"][k], e["covariances"], e["covariance_type"], (k,))
    if family == "gaussian_mixture":
        return component_densities(e, k, x).sum()
    if family == "categorical":
        return e["probs"][k][int(x[0])]
    if family == "multinomial":
        return stats.multinomial.pmf(x, x.sum(), e["probs"][k]) if x.sum() else 1.0
    return np.nanprod(feature_densities(e, k, x))


def densities(fields, sequence, inputs=None):
    e, states, rows = fields["emission"], range(len(fields["start"])), stacked([sequence])
    inputs = [None] * len(rows) if inputs is None else inputs
    return np.array([[density(e, k, rows[: t + 1], inputs[t]) for k in states] for t in range(lags_of(e), len(rows))])


def matrix_into(fields, step, inputs=None):
    moves = fields["transition"]
    if not isinstance(moves, dict):
        return np.array(moves)
    if moves["family"] == "periodic":
        return np.array(moves["matrices"][(step - 1) % len(moves["matrices"])])
    going_on = 1 - np.reshape(fields.get("end", 0), (-1, 1))
    return special.softmax(moves["intercepts"] + np.dot(moves["weights"], inputs[step]), axis=1) * going_on


class Enumeration:
    """Every path of one sequence, with its joint probability."""

    def __init__(self, fields, sequence, allowed=1.0, table=None, ended=True, inputs=None):
        table = (densities(fields, sequence, inputs) if table is None else table) * allowed
        self.length, self.size = table.shape
        moves = [matrix_into(fields, lags_of(fields.get("emission", {})) + t, inputs) for t in range(1, self.length)]
        end = fields["end"] if ended and "end" in fields else np.ones(self.size)
        self.joint = {
            path: fields["start"][path[0]]
            * np.prod([matrix[move] for matrix, move in zip(moves, pairwise(path), strict=True)])
            * table[range(self.length), path].prod()
            * end[path[-1]]
            for path in product(range(self.size), repeat=self.length)
        }
        self.likelihood = sum(self.joint.values())

    def posteriors(self):
        gamma = np.zeros((self.length, self.size))
        for path, joint in self.joint.items():
            gamma[range(self.length), path] += joint / self.likelihood
        return gamma

    def pairs(self):
        xi = np.zeros((self.length - 1, self.size, self.size))
        for path, joint in self.joint.items():
            xi[range(self.length - 1), path[:-1], path[1:]] += joint / self.likelihood
        return xi


def counts(fields, sequences, weights=None, allowed=None, tables=None):
    """Expected start counts, exit counts (the end last, if there is one), and each step's state weights."""
    start, exits, gammas = 0.0, 0.0, []
    for n, sequence in enumerate(sequences):
        truth = Enumeration(fields, sequence, allowed[n] if allowed else 1.0, tables[n] if tables else None)
        weight = 1.0 if weights is None else weights[n]
        gamma, moves = weight * truth.posteriors(), weight * truth.pairs().sum(axis=0)
        start = start + gamma[0]
        exits = exits + (np.column_stack([moves, gamma[-1]]) if "end" in fields else moves)
        gammas.append(gamma)
    return start, exits, np.vstack(gammas)


def rows(table):
    return table / table.sum(axis=-1, keepdims=True)


def stacked(sequences):
    """All steps as rows of floats, with NaN for what is missing."""
    steps = [np.array(step, dtype=float, ndmin=1) for sequence in sequences for step in sequence]
    return np.array(np.broadcast_arrays(*steps))
