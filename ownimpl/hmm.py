"""hmmlearn's classes: `from ownimpl import hmm` takes the place of `from hmmlearn import hmm`."""

from functools import partialmethod

from ownimpl.estimator.estimator import HMMEstimator


class GaussianHMM(HMMEstimator):
    pass


class GMMHMM(HMMEstimator):
    __init__ = partialmethod(HMMEstimator.__init__, family="gaussian_mixture")


class CategoricalHMM(HMMEstimator):
    __init__ = partialmethod(HMMEstimator.__init__, family="categorical")


class MultinomialHMM(HMMEstimator):
    __init__ = partialmethod(HMMEstimator.__init__, family="multinomial")


class PoissonHMM(HMMEstimator):
    __init__ = partialmethod(HMMEstimator.__init__, family="poisson")
