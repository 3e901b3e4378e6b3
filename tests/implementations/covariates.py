"""The textbook formulas for regressions, products, heavy tails and transitions that change, in float64 log space."""

import numpy as np
from scipy.special import betaln, gammaln, i0e, xlogy

FAMILIES = [
    "categorical", "gaussian", "poisson", "gamma", "student_t", "negative_binomial", "von_mises", "regression",
    "product", "zero_inflated",
]  # fmt: skip
TRANSITIONS = ["constant", "logistic", "periodic"]
# Only the steps that have a closed form.
CLOSED = ["categorical", "gaussian", "poisson", "regression", "product"]
LIMITS = {"em_step": {"families": CLOSED, "transitions": ["constant", "periodic"]}}
lse = np.logaddexp.reduce


def _lags(e):
    return e.lag_weights.shape[1] if hasattr(e, "lag_weights") else max(map(_lags, getattr(e, "parts", ())), default=0)


def _columns(e):
    if e.family == "product":
        return sum(map(_columns, e.parts))
    tables = [table for table in vars(e).values() if isinstance(table, np.ndarray)]
    return 1 if e.family == "categorical" else tables[0].shape[1]


def _split(e, x):
    return np.split(x, np.cumsum([_columns(part) for part in e.parts])[:-1], axis=1)


def _design(e, x, inputs, given):
    columns = [np.ones((len(x) - given, 1))]
    if hasattr(e, "weights"):
        columns.append(inputs[given:])
    return np.hstack(columns + [x[given - lag : len(x) - lag] for lag in range(1, _lags(e) + 1)])


def _slopes(e):
    tables = [e.means[:, :, None] if e.family == "gaussian" else e.intercepts[:, :, None]]
    if hasattr(e, "weights"):
        tables.append(e.weights)
    if hasattr(e, "lag_weights"):
        tables.extend(e.lag_weights.swapaxes(0, 1))
    return np.concatenate(tables, axis=2)


def _normal(e, offsets, k):
    own = e.covariances if e.covariance_type == "tied" else e.covariances[k]
    if e.covariance_type in ("full", "tied"):
        distance, volume = (offsets * np.linalg.solve(own, offsets.T).T).sum(axis=1), np.linalg.slogdet(own)[1]
    else:
        distance, volume = (offsets**2 / own).sum(axis=1), np.log(own * np.ones(offsets.shape[1])).sum()
    return -(distance + volume + offsets.shape[1] * np.log(2 * np.pi)) / 2


def _by_feature(e, x):
    if e.family == "zero_inflated":
        is_count = e.base.family in ("poisson", "negative_binomial")
        if not (is_count or e.base.family == "gamma"):
            raise NotImplementedError("no such base")
        others = np.log1p(-e.zero_probs) + _by_feature(e.base, x)
        zeros = np.logaddexp(np.log(e.zero_probs), others) if is_count else np.log(e.zero_probs)
        return np.where(x == 0, zeros, others)
    if e.family == "student_t":
        scores = (x - e.locations) / e.scales
        height = -betaln(e.dofs / 2, 0.5) - np.log(e.dofs) / 2 - np.log(e.scales)
        return height - (e.dofs + 1) / 2 * np.log1p(scores**2 / e.dofs)
    if e.family == "negative_binomial":
        orders = -betaln(e.sizes, x + 1) - np.log(e.sizes + x)
        chance = e.means / (e.means + e.sizes)
        return orders - e.sizes * np.log1p(e.means / e.sizes) + xlogy(x, chance)
    if e.family == "von_mises":
        halves = np.sin((x - e.directions) / 2)
        return -2 * e.concentrations * halves**2 - np.log(2 * np.pi * i0e(e.concentrations))
    if e.family == "poisson":
        return xlogy(x, e.rates) - e.rates - gammaln(x + 1)
    return e.shapes * np.log(e.rates) - gammaln(e.shapes) + xlogy(e.shapes - 1, x) - e.rates * x


def _log_densities(e, x, inputs, given):
    if e.family == "product":
        return sum(_log_densities(part, own, inputs, given) for part, own in zip(e.parts, _split(e, x), strict=True))
    if e.family == "categorical":
        return np.log(e.probs[:, x[given:].ravel().astype(int)].T)
    if e.family in ("gaussian", "regression"):
        design = _design(e, x, inputs, given)
        return np.transpose([_normal(e, x[given:] - design @ own.T, k) for k, own in enumerate(_slopes(e))])
    return _by_feature(e, x[given:, None]).sum(axis=2)


def _log_moves(moves, steps, inputs):
    if isinstance(moves, np.ndarray):
        return [np.log(moves)] * len(steps)
    if moves.family == "periodic":
        return np.log(moves.matrices)[(steps - 1) % len(moves.matrices)]
    logits = moves.intercepts + np.einsum("ijc,tc->tij", moves.weights, inputs[steps])
    return logits - lse(logits, axis=2, keepdims=True)


def _tables(model, x, inputs):
    given = _lags(model.emission)
    moves = _log_moves(model.transition, np.arange(given + 1, len(x)), inputs)
    return np.log(model.start), moves, _log_densities(model.emission, x, inputs, given)


def _forward(pi, moves, b):
    alpha = [pi + b[0]]
    for t, row in enumerate(b[1:]):
        alpha.append(lse(alpha[-1][:, None] + moves[t], axis=0) + row)
    return np.array(alpha)


def _backward(_, moves, b):
    beta = np.zeros_like(b)
    for t in range(len(b) - 2, -1, -1):
        beta[t] = lse(moves[t] + b[t + 1] + beta[t + 1], axis=1)
    return beta


def log_likelihood(model, x, inputs=None):
    return lse(_forward(*_tables(model, x, inputs))[-1])


def posteriors(model, x, inputs=None):
    tables = _tables(model, x, inputs)
    alpha = _forward(*tables)
    return np.exp(alpha + _backward(*tables) - lse(alpha[-1]))


def viterbi(model, x, inputs=None):
    pi, moves, b = _tables(model, x, inputs)
    delta, back = pi + b[0], []
    for t, row in enumerate(b[1:]):
        options = delta[:, None] + moves[t]
        back.append(options.argmax(axis=0))
        delta = options.max(axis=0) + row
    path = [delta.argmax()]
    for pointers in reversed(back):
        path.append(pointers[path[-1]])
    return path[::-1]


def _rows(counts, old):
    totals = counts.sum(axis=-1, keepdims=True)
    return np.where(totals > 0, counts / totals, old)


def _regress(e, sequences, inputs, given, w):
    x = np.concatenate([steps[given:] for steps in sequences])
    design = np.concatenate([_design(e, steps, table, given) for steps, table in zip(sequences, inputs, strict=True)])
    slopes, mass, scatters = _slopes(e), w.sum(axis=0), []
    for k, own in enumerate(w.T):
        roots = np.sqrt(own / (mass[k] or 1))[:, None]
        sizes = np.linalg.norm(design * roots, axis=0) + (own.sum() == 0)
        sizes = np.where(sizes > 0, sizes, 1)
        change = np.linalg.lstsq(design * roots / sizes, (x - design @ slopes[k].T) * roots, rcond=None)[0]
        slopes[k] += change.T / sizes
        offsets = (x - design @ slopes[k].T) * roots
        scatters.append(offsets.T @ offsets if e.covariance_type in ("full", "tied") else (offsets**2).sum(axis=0))
    count = e.weights.shape[2] if hasattr(e, "weights") else 0
    setattr(e, "means" if e.family == "gaussian" else "intercepts", slopes[:, :, 0])
    if count:
        e.weights = slopes[:, :, 1 : 1 + count]
    if _lags(e):
        e.lag_weights = slopes[:, :, 1 + count :].reshape(len(slopes), x.shape[1], -1, x.shape[1]).swapaxes(1, 2)
    if e.covariance_type == "tied":
        e.covariances = np.tensordot(mass / mass.sum(), scatters, 1)
    else:
        e.covariances[mass > 0] = (np.mean(scatters, 1) if e.covariance_type == "spherical" else np.array(scatters))[
            mass > 0
        ]


def _refit(e, sequences, inputs, given, w):
    x = np.concatenate([steps[given:] for steps in sequences])
    if e.family == "product":
        for part, *own in zip(e.parts, *(_split(e, steps) for steps in sequences), strict=True):
            _refit(part, own, inputs, given, w)
    elif e.family in ("gaussian", "regression"):
        _regress(e, sequences, inputs, given, w)
    elif e.family == "categorical":
        e.probs = _rows(np.array([np.bincount(x.ravel().astype(int), own, e.probs.shape[1]) for own in w.T]), e.probs)
    else:
        mass = w.sum(axis=0)[:, None]
        e.rates = np.where(mass > 0, w.T @ x / mass, e.rates)


def em_step(model, sequences, inputs=None):
    inputs, given = inputs or [None] * len(sequences), _lags(model.emission)
    old = getattr(model.transition, "matrices", None)
    counts, weights = np.zeros_like([model.transition] if old is None else old), []
    for x, table in zip(sequences, inputs, strict=True):
        _, moves, b = tables = _tables(model, x, table)
        alpha, beta = _forward(*tables), _backward(*tables)
        total = lse(alpha[-1])
        weights.append(np.exp(alpha + beta - total))
        for t in range(len(b) - 1):
            counts[(given + t) % len(counts)] += np.exp(alpha[t][:, None] + moves[t] + b[t + 1] + beta[t + 1] - total)
    model.start = np.mean([w[0] for w in weights], axis=0)
    if old is None:
        model.transition = _rows(counts[0], model.transition)
    else:
        model.transition.matrices = _rows(counts, old)
    _refit(model.emission, sequences, inputs, given, np.concatenate(weights))
    return model
