"""Seeded, asymmetric models of every family, and the published earthquake counts."""

from pathlib import Path

import numpy as np

import ownimpl

EXAMPLES = Path(__file__).parents[2] / "examples" / "ownimpl"
EARTHQUAKES = np.loadtxt(EXAMPLES / "earthquakes.txt", dtype=int).tolist()
COVARIANCE_TYPES = ["spherical", "diag", "full", "tied"]


def covariances(rng, leading, kind, width=2):
    if kind in ("spherical", "diag"):
        return rng.uniform(0.5, 2.5, leading if kind == "spherical" else (*leading, width))
    roots = rng.normal(size=(*(leading if kind == "full" else leading[:-1]), width, width))
    return roots @ roots.swapaxes(-1, -2) + 0.7 * np.eye(width)


def gaussian(kind):
    return lambda rng, k: ownimpl.Gaussian(rng.normal(size=(k, 2)), covariances(rng, (k,), kind), kind)


def mixture(kind):
    return lambda rng, k: ownimpl.GaussianMixture(
        rng.dirichlet([4, 4], k), rng.normal(size=(k, 2, 2)), covariances(rng, (k, 2), kind), kind
    )


def student_t(rng, k, width=2):
    return ownimpl.StudentT(rng.uniform(3, 9, (k, width)), rng.normal(size=(k, width)), rng.uniform(0.5, 2, (k, width)))


def negative_binomial(rng, k, width=2):
    return ownimpl.NegativeBinomial(rng.uniform(1, 9, (k, width)), rng.uniform(0.7, 4, (k, width)))


def von_mises(rng, k, width=2):
    return ownimpl.VonMises(rng.uniform(-3, 3, (k, width)), rng.uniform(0.5, 4, (k, width)))


def zero_inflated(base):
    return lambda rng, k: ownimpl.ZeroInflated(rng.uniform(0.1, 0.4, (k, 2)), EMISSIONS[base](rng, k))


EMISSIONS = {
    "categorical": lambda rng, k: ownimpl.Categorical(rng.dirichlet([2] * 4, k)),
    "multinomial": lambda rng, k: ownimpl.Multinomial(rng.dirichlet([2] * 4, k), trials=5),
    "poisson": lambda rng, k: ownimpl.Poisson(rng.uniform(1, 9, (k, 2))),
    "bernoulli": lambda rng, k: ownimpl.Bernoulli(rng.uniform(0.15, 0.85, (k, 2))),
    "exponential": lambda rng, k: ownimpl.Exponential(rng.uniform(0.3, 3, (k, 2))),
    "gamma": lambda rng, k: ownimpl.Gamma(rng.uniform(0.7, 5, (k, 2)), rng.uniform(0.5, 2, (k, 2))),
    "lognormal": lambda rng, k: ownimpl.LogNormal(rng.normal(size=(k, 2)), rng.uniform(0.3, 1.2, (k, 2))),
    "student_t": student_t,
    "negative_binomial": negative_binomial,
    "von_mises": von_mises,
    "product": lambda rng, k: ownimpl.Product([von_mises(rng, k, 1), negative_binomial(rng, k, 1)]),
    **{f"zero_inflated-{base}": zero_inflated(base) for base in ("poisson", "negative_binomial", "lognormal")},
    **{f"gaussian-{kind}": gaussian(kind) for kind in COVARIANCE_TYPES},
    **{f"mixture-{kind}": mixture(kind) for kind in COVARIANCE_TYPES},
}
FAMILIES = list(EMISSIONS)


def random_model(family, size=3, end=False, seed=0):
    rng = np.random.default_rng(seed)
    exits = rng.dirichlet([2] * (size + end), size)
    emission = EMISSIONS[family](rng, size)
    return ownimpl.HMM(rng.dirichlet([2] * size), exits[:, :size], emission, end=exits[:, -1] if end else None)


def random_sequences(model, lengths=(5, 1, 4, 3), seed=1):
    rng = np.random.default_rng(seed)
    return [model.emission.sample(rng.integers(len(model.start), size=n), rng).tolist() for n in lengths]


def takes_partial_rows(family):
    return family not in ("categorical", "multinomial")


def with_gaps(sequences, partial):
    """The first sequence loses a step and, if `partial`, one feature of two others."""
    first = list(sequences[0])
    first[1] = None
    if partial:
        first[0], first[3] = [None, first[0][1]], [first[3][0], None]
    return [first, *sequences[1:]]
