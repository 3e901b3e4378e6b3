"""Hidden Markov models that are right by default, on ordinary and on extreme input."""

from ownimpl.batch import Batch
from ownimpl.emissions.base import Emission
from ownimpl.emissions.categorical import Categorical
from ownimpl.emissions.gaussian import Gaussian
from ownimpl.emissions.gaussian_mixture import GaussianMixture
from ownimpl.emissions.poisson import Poisson
from ownimpl.errors import CollapseError, ImpossibleSequenceError, UnsupportedError
from ownimpl.model import HMM
from ownimpl.priors import Priors
from ownimpl.results import Decoding, Fit, Sample

__all__ = [
    "HMM",
    "Batch",
    "Categorical",
    "CollapseError",
    "Decoding",
    "Emission",
    "Fit",
    "Gaussian",
    "GaussianMixture",
    "ImpossibleSequenceError",
    "Poisson",
    "Priors",
    "Sample",
    "UnsupportedError",
]
