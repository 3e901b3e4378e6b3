"""One value 39 deviations from every regime makes MarkovRegression's log-likelihood NaN."""

import numpy as np
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

y = np.array([0.0, 40.0, 1.0])
got = MarkovRegression(y, k_regimes=2).loglike(np.array([0.5, 0.5, 0.0, 1.0, 1.0]))  # moves, means, variance

# Every move has probability 1/2, so the values are independent draws from an even mixture of N(0, 1) and N(1, 1).
right = np.sum(np.logaddexp(-(y**2) / 2, -((y - 1) ** 2) / 2) - np.log(2 * np.sqrt(2 * np.pi)))
print("got  ", got)
print("right", right)
raise SystemExit(0 if np.isclose(got, right) else 1)
