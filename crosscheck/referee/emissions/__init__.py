"""One family a file: its density, and its refit from weights."""

from crosscheck.referee.emissions.base import Emission, Observation
from crosscheck.referee.emissions.bernoulli import Bernoulli
from crosscheck.referee.emissions.categorical import Categorical
from crosscheck.referee.emissions.exponential import Exponential
from crosscheck.referee.emissions.gamma import Gamma
from crosscheck.referee.emissions.gaussian import Gaussian
from crosscheck.referee.emissions.mixture import GaussianMixture
from crosscheck.referee.emissions.multinomial import Multinomial
from crosscheck.referee.emissions.poisson import Poisson

FAMILIES: dict[str, type[Emission]] = {
    "categorical": Categorical,
    "gaussian": Gaussian,
    "gaussian_mixture": GaussianMixture,
    "poisson": Poisson,
    "multinomial": Multinomial,
    "bernoulli": Bernoulli,
    "exponential": Exponential,
    "gamma": Gamma,
}

__all__ = ["FAMILIES", "Emission", "Observation"]
