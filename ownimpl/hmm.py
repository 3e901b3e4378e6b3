"""hmmlearn's classes: `from ownimpl import hmm` takes the place of `from hmmlearn import hmm`."""

from functools import partialmethod
from typing import Any

from ownimpl.estimator.estimator import HMMEstimator


def _of(family: str) -> Any:
    """In these classes, hmmlearn's second argument is another one. Binding ours makes it an error to pass one."""
    return partialmethod(HMMEstimator.__init__, covariance_type="diag", family=family)


class GaussianHMM(HMMEstimator):
    pass


class GMMHMM(HMMEstimator):
    __init__ = _of("gaussian_mixture")


class CategoricalHMM(HMMEstimator):
    __init__ = _of("categorical")


class MultinomialHMM(HMMEstimator):
    __init__ = _of("multinomial")


class PoissonHMM(HMMEstimator):
    __init__ = _of("poisson")
