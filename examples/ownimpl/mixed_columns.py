"""Who is guessing? Response times and outcomes from a CSV file. The trials in trials.csv are simulated."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from ownimpl import HMMEstimator

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--plot", default="mixed_columns.png")

trials = pd.read_csv(Path(__file__).with_name("trials.csv"))  # an empty cell is a missing value
parts = {"milliseconds": "lognormal", "outcome": "categorical"}
estimator = HMMEstimator(2, family="product", parts=parts, sequence_column="subject", random_state=0).fit(trials)

times, outcomes = estimator.model_.emission.parts
guessing, careful = np.argsort(times.log_means[:, 0])
for name, state in (("guessing", guessing), ("careful", careful)):
    right = outcomes.probs[state, outcomes.symbols.index("right")]
    print(f"{name}: typically {np.exp(times.log_means[state, 0]):.0f} ms, and {right:.0%} right")

trials["guessing"] = estimator.predict_proba(trials)[:, guessing]
first = trials[trials["subject"] == trials["subject"][0]]
figure, axes = plt.subplots(figsize=(8, 3.5), layout="constrained")
axes.fill_between(first.index, first["guessing"], transform=axes.get_xaxis_transform(), alpha=0.2, label="P(guessing)")
for outcome, marker in (("right", "o"), ("wrong", "x")):
    axes.plot(first["milliseconds"][first["outcome"] == outcome], marker, color="black", markersize=4, label=outcome)
axes.set(xlabel="trial", ylabel="response time, ms", title="The first subject")
figure.legend(loc="outside right upper")
figure.savefig(parser.parse_args().plot)
