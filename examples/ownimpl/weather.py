"""Guess the weather from whether a colleague brings an umbrella, then learn the model from umbrellas alone.

python weather.py [--plot curve.png]
"""

import argparse

from ownimpl import HMM, Categorical

STATES, SYMBOLS = ["rain", "sun"], ["umbrella", "none"]

parser = argparse.ArgumentParser(description="Weather from umbrellas.")
parser.add_argument("--plot", help="also save the training curve as this image")
plot = parser.parse_args().plot

truth = HMM([0.8, 0.2], [[0.8, 0.2], [0.1, 0.9]], Categorical([[0.9, 0.1], [0.2, 0.8]], SYMBOLS), states=STATES)
week = ["umbrella", "umbrella", "none", "umbrella", "none", "none", "none"]
print("seen      likeliest  P(rain)")
for seen, state, chances in zip(week, truth.viterbi(week).states, truth.posteriors(week), strict=True):
    print(f"{seen:9} {state:10} {chances[0]:.2f}")

diaries = [truth.sample(365, seed=year).symbols for year in range(20)]
guess = HMM([0.5, 0.5], [[0.6, 0.4], [0.4, 0.6]], Categorical([[0.6, 0.4], [0.4, 0.6]], SYMBOLS), states=STATES)
fit = guess.fit(diaries, max_steps=300, tol=1e-3)

print("\nstep  log-likelihood")
first, last = fit.history[0], fit.history[-1]
for step in range(0, len(fit.history), 4):
    bar = "#" * round(40 * (fit.history[step] - first) / (last - first))
    print(f"{step:4}  {fit.history[step]:9.2f} {bar}")
print(f"\nP(rain stays): learned {fit.model.transition[0, 0]:.2f}, true {truth.transition[0, 0]:.2f}")

if plot:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    figure.add_subplot(xlabel="Baum-Welch step", ylabel="log-likelihood").plot(fit.history)
    figure.savefig(plot)
