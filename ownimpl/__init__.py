"""Hidden Markov models that are right by default, on ordinary and on extreme input."""

from ownimpl.batch import Batch
from ownimpl.classifier import SequenceClassifier
from ownimpl.emissions.base import Emission
from ownimpl.emissions.bernoulli import Bernoulli
from ownimpl.emissions.categorical import Categorical
from ownimpl.emissions.exponential import Exponential
from ownimpl.emissions.gamma import Gamma
from ownimpl.emissions.gaussian import Gaussian
from ownimpl.emissions.gaussian_mixture import GaussianMixture
from ownimpl.emissions.multinomial import Multinomial
from ownimpl.emissions.poisson import Poisson
from ownimpl.errors import CollapseError, ImpossibleSequenceError, UnsupportedError
from ownimpl.higher_order import HigherOrderHMM
from ownimpl.inference.streaming import Stream
from ownimpl.markov_chain import MarkovChain
from ownimpl.model import HMM
from ownimpl.priors import Priors
from ownimpl.results import Decoding, Fit, Sample
from ownimpl.topology import Topology, banded, left_to_right
from ownimpl.training.belief import Belief
from ownimpl.training.discriminative import discriminative_step, fit_discriminative
from ownimpl.training.from_data import fit_from_data, fit_from_paths
from ownimpl.training.variational import VariationalStep, fit_variational, variational_step

__all__ = [
    "HMM",
    "Batch",
    "Belief",
    "Bernoulli",
    "Categorical",
    "CollapseError",
    "Decoding",
    "Emission",
    "Exponential",
    "Fit",
    "Gamma",
    "Gaussian",
    "GaussianMixture",
    "HigherOrderHMM",
    "ImpossibleSequenceError",
    "MarkovChain",
    "Multinomial",
    "Poisson",
    "Priors",
    "Sample",
    "SequenceClassifier",
    "Stream",
    "Topology",
    "UnsupportedError",
    "VariationalStep",
    "banded",
    "discriminative_step",
    "fit_discriminative",
    "fit_from_data",
    "fit_from_paths",
    "fit_variational",
    "left_to_right",
    "variational_step",
]
