"""Find quiet and active periods in a century of earthquake counts, choosing the number of states by BIC."""

from itertools import groupby
from pathlib import Path

import numpy as np

from ownimpl import fit_from_data

FIRST_YEAR = 1900
counts = np.loadtxt(Path(__file__).with_name("earthquakes.txt"))

fits = {size: fit_from_data([counts], size, "poisson", restarts=10, seed=0) for size in (1, 2, 3, 4)}
print("states  log-likelihood     AIC     BIC")
for size, fit in fits.items():
    print(f"{size:6}  {fit.history[-1]:14.3f}  {fit.model.aic([counts]):6.1f}  {fit.model.bic([counts]):6.1f}")

model = min((fit.model for fit in fits.values()), key=lambda model: model.bic([counts]))
rates = model.emission.rates[:, 0]
print(f"\nBIC chooses {len(rates)} states.")
for state, run in groupby(enumerate(model.viterbi(counts).path, FIRST_YEAR), key=lambda entry: entry[1]):
    years = [year for year, _ in run]
    print(f"{years[0]}-{years[-1]}  {rates[state]:.1f} a year")
print(f"\nExpected in {FIRST_YEAR + len(counts)}: {model.forecast(counts, 1)[0] @ rates:.1f}")
