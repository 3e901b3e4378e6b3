"""Calm and volatile quarters in US GDP growth: a switching autoregression. The data come with statsmodels."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from statsmodels.datasets import macrodata

from ownimpl import fit_from_data

LAGS = 2
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--plot", default="regimes.png")

table = macrodata.load_pandas().data
growth, years = 100 * np.diff(np.log(table["realgdp"])), (table["year"] + (table["quarter"] - 1) / 4).to_numpy()[1:]

model = fit_from_data([growth], 2, "regression", lags=LAGS).model
deviations = np.sqrt(model.emission.covariances[:, 0])
for state in np.argsort(deviations):
    print(f"deviation {deviations[state]:.2f}, lag weights {model.emission.lag_weights[state].ravel().round(2)}")

# The first steps are given, and have no state.
volatile = model.posteriors(growth)[:, deviations.argmax()]
is_early = years[LAGS:] < 1984
print(f"Volatile quarters: {volatile[is_early].mean():.0%} before 1984, {volatile[~is_early].mean():.0%} since")

figure, (above, below) = plt.subplots(2, sharex=True, figsize=(8, 4.5), layout="constrained")
above.plot(years, growth, color="black", linewidth=0.8)
above.set(ylabel="growth in a quarter, %", title="US real GDP")
below.fill_between(years[LAGS:], volatile)
below.set(ylabel="P(volatile)", ylim=(0, 1))
figure.savefig(parser.parse_args().plot)
