"""Extended Baum-Welch."""

import numpy as np
import pytest

from ownimpl import HMM, Gaussian, SequenceClassifier, UnsupportedError, discriminative_step, fit_discriminative
from tests.ownimpl import oracle
from tests.ownimpl.models import random_model, random_sequences
from tests.ownimpl.oracle import assert_close, assert_same_model, rows

LABELS = [0, 1, 1, 0]


def task(family):
    models = [random_model(family, end=True, seed=seed) for seed in (0, 1)]
    return models, random_sequences(models[0])


@pytest.mark.parametrize("family", ["categorical", "gaussian-diag"])
def test_one_step(family):
    (models, sequences), damping = task(family), 40.0
    chances = rows(np.array([[oracle.Enumeration(m.to_dict(), one).likelihood for m in models] for one in sequences]))
    assert_close(SequenceClassifier(models).log_posteriors(sequences), np.log(chances))
    x = oracle.stacked(sequences)
    for c, found in enumerate(discriminative_step(models, sequences, LABELS, damping)):
        old, e = models[c], models[c].emission
        start, exits, gamma = oracle.counts(old.to_dict(), sequences, np.equal(LABELS, c) - chances[:, c])
        if family == "categorical":
            emission = {"probs": rows(gamma.T @ (x == np.arange(4)) + damping * e.probs)}
        else:
            mass = gamma.sum(axis=0)[:, None] + damping
            means = (gamma.T @ x + damping * e.means) / mass
            emission = {
                "means": means,
                "covariances": (gamma.T @ x**2 + damping * (e.covariances + e.means**2)) / mass - means**2,
            }
        exits = rows(exits + damping * np.column_stack([old.transition, old.end]))
        chain = {"start": rows(start + damping * old.start), "transition": exits[:, :3], "end": exits[:, 3]}
        assert_same_model(found, chain | {"emission": emission})


@pytest.mark.parametrize("family", ["categorical", "gaussian-diag"])
def test_the_objective_rises(family):
    assert min(np.diff(fit_discriminative(*task(family), LABELS, max_steps=4, tol=None).history)) > 0


def test_it_beats_maximum_likelihood_when_the_model_is_wrong():
    # The classes differ across a narrow diagonal ridge, which a diagonal covariance cannot describe.
    def draw(count, rng):
        labels = rng.integers(2, size=count)
        ridge = [[1, 0.95], [0.95, 1]]
        return [rng.multivariate_normal([0.6 * label, 0], ridge, 4) for label in labels], labels

    rng = np.random.default_rng(0)
    (train, labels), (held_out, answers) = draw(200, rng), draw(1000, rng)
    guess = HMM([0.5, 0.5], [[0.6, 0.4], [0.4, 0.6]], Gaussian([[0.1, 0], [0, 0.1]], np.ones((2, 2))))
    likely = [guess.fit([s for s, label in zip(train, labels, strict=True) if label == c], 3).model for c in (0, 1)]
    sharp = fit_discriminative(likely, train, labels).model
    before, after = (np.mean(SequenceClassifier(models).predict(held_out) == answers) for models in (likely, sharp))
    assert after > before + 0.1


def test_what_cannot_be_done_says_so():
    with pytest.raises(ValueError, match=r"damping is 0\.001, too small"):
        discriminative_step(*task("categorical"), LABELS, 1e-3)
    with pytest.raises(UnsupportedError, match="not supported"):
        discriminative_step(*task("gaussian-full"), LABELS)
    with pytest.raises(ValueError, match="a class must be an integer from 0 to 1"):
        discriminative_step(*task("categorical"), [0, 1, 2, 0])
