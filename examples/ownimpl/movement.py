"""A simulated animal rests or travels, and heat makes it stop: step lengths, turning angles and a covariate."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit

from ownimpl import HMM, Gamma, Logistic, Product, VonMises, fit_from_data

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--plot", default="movement.png")

emission = Product([Gamma(shapes=[[1.2], [4]], rates=[[8], [3]]), VonMises([[3.1], [0]], [[0.5], [4]])])
truth = HMM([0.5, 0.5], Logistic([[0, -1.5], [-6, 0]], [[[0], [0]], [[0.25], [0]]]), emission)
degrees = 17 + 8 * np.sin(2 * np.pi * np.arange(2000) / 24)[:, None]
track = truth.sample(len(degrees), seed=1, inputs=degrees).observations

model = fit_from_data([track], 2, "product", parts=["gamma", "von_mises"], inputs=[degrees], restarts=3).model
steps = model.emission.parts[0]
rest, travel = np.argsort((steps.shapes / steps.rates)[:, 0])
intercept, weight = model.transition.intercepts[travel, rest], model.transition.weights[travel, rest, 0]
error = model.standard_errors([track], inputs=[degrees])["transition"]["weights"][travel, rest, 0]
print(f"A degree adds {weight:.3f} (standard error {error:.3f}) to the log odds of stopping. The truth is 0.25.")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
places = np.cumsum(track[:300, 0] * np.exp(1j * np.cumsum(track[:300, 1])))
is_resting = model.viterbi(track, inputs=degrees).path[:300] == rest
left.plot(places.real, places.imag, color="grey", linewidth=0.8)
left.scatter(places.real[is_resting], places.imag[is_resting], s=10, color="tab:orange", label="resting", zorder=2)
left.set(title="The first 300 steps", aspect="equal")
left.legend()
grid = np.linspace(9, 25)
right.plot(grid, expit(intercept + weight * grid), label="fitted")
right.plot(grid, expit(-6 + 0.25 * grid), "--", label="true")
right.set(xlabel="temperature, °C", title="The chance that a travelling animal stops")
right.legend()
figure.savefig(parser.parse_args().plot)
