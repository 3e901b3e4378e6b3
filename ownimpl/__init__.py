"""Hidden Markov models that are right by default, on ordinary and on extreme input."""

from typing import TYPE_CHECKING

from ownimpl.core.batch import Batch
from ownimpl.core.errors import CollapseError, ImpossibleSequenceError, UnsupportedError
from ownimpl.core.priors import Priors
from ownimpl.core.results import Decoding, Fit, Sample
from ownimpl.emissions.base import Emission
from ownimpl.emissions.bernoulli import Bernoulli
from ownimpl.emissions.categorical import Categorical
from ownimpl.emissions.exponential import Exponential
from ownimpl.emissions.gamma import Gamma
from ownimpl.emissions.gaussian import Gaussian
from ownimpl.emissions.gaussian_mixture import GaussianMixture
from ownimpl.emissions.lognormal import LogNormal
from ownimpl.emissions.multinomial import Multinomial
from ownimpl.emissions.negative_binomial import NegativeBinomial
from ownimpl.emissions.poisson import Poisson
from ownimpl.emissions.product import Product
from ownimpl.emissions.regression import Regression
from ownimpl.emissions.student_t import StudentT
from ownimpl.emissions.von_mises import VonMises
from ownimpl.emissions.zero_inflated import ZeroInflated
from ownimpl.extensions.belief import Belief
from ownimpl.extensions.classifier import SequenceClassifier
from ownimpl.extensions.discriminative import discriminative_step, fit_discriminative
from ownimpl.extensions.from_data import fit_from_data, fit_from_paths
from ownimpl.extensions.higher_order import HigherOrderHMM
from ownimpl.extensions.variational import VariationalStep, fit_variational, variational_step
from ownimpl.inference.streaming import Stream
from ownimpl.model import HMM
from ownimpl.transitions.logistic import Logistic
from ownimpl.transitions.markov_chain import MarkovChain
from ownimpl.transitions.periodic import Periodic
from ownimpl.transitions.topology import Topology, banded, left_to_right

if TYPE_CHECKING:
    from ownimpl.estimator.estimator import HMMEstimator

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
    "HMMEstimator",
    "HigherOrderHMM",
    "ImpossibleSequenceError",
    "LogNormal",
    "Logistic",
    "MarkovChain",
    "Multinomial",
    "NegativeBinomial",
    "Periodic",
    "Poisson",
    "Priors",
    "Product",
    "Regression",
    "Sample",
    "SequenceClassifier",
    "Stream",
    "StudentT",
    "Topology",
    "UnsupportedError",
    "VariationalStep",
    "VonMises",
    "ZeroInflated",
    "banded",
    "discriminative_step",
    "fit_discriminative",
    "fit_from_data",
    "fit_from_paths",
    "fit_variational",
    "left_to_right",
    "variational_step",
]


def __getattr__(name: str) -> "type[HMMEstimator]":
    if name != "HMMEstimator":
        raise AttributeError(f"module 'ownimpl' has no attribute {name!r}")
    from ownimpl.estimator.estimator import HMMEstimator  # scikit-learn takes a second to import

    return HMMEstimator
