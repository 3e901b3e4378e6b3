"""hmmlearn's classes: `from ownimpl import hmm` takes the place of `from hmmlearn import hmm`."""

from functools import partialmethod

from ownimpl.estimator.estimator import HMMEstimator


class GaussianHMM(HMMEstimator):
    pass


class GMMHMM(HMMEstimator):
    __init__ = partialmethod(HMMEstimator.__init__, family="gaussian_mixture")  # type: ignore[assignment]


class CategoricalHMM(HMMEstimator):
    __init__ = partialmethod(HMMEstimator.__init__, family="categorical")  # type: ignore[assignment]


class MultinomialHMM(HMMEstimator):
    __init__ = partialmethod(HMMEstimator.__init__, family="multinomial")  # type: ignore[assignment]


class PoissonHMM(HMMEstimator):
    __init__ = partialmethod(HMMEstimator.__init__, family="poisson")  # type: ignore[assignment]
