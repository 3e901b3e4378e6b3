"""`python -m ownimpl` compiles the kernels now, so that no first call has to wait for them."""

from contextlib import suppress

import numpy as np

from ownimpl import (
    HMM,
    Batch,
    Categorical,
    CollapseError,
    Gaussian,
    GaussianMixture,
    Logistic,
    Poisson,
    Regression,
    StudentT,
    left_to_right,
)

for size in (2, 5):  # The kernels that take a row at a time have one form for few states, and one for more.
    start, matrix, _ = left_to_right(size)
    ones, means = np.ones((size, 1)), np.arange(size)[:, None]
    for emission in (
        Categorical(np.full((size, 2), 0.5)),
        Gaussian(means, ones),
        Gaussian(means * [1, 1], np.eye(2), "tied"),
        GaussianMixture(ones, means[:, None], ones[:, None]),
        Poisson(means + 1),
        Regression(means, ones, lag_weights=np.zeros((size, 1, 1, 1))),
        StudentT(5 * ones, means, ones),
    ):
        for transition in (matrix, Logistic(matrix, np.zeros((size, size, 1)))):
            model = HMM(start, transition, emission)
            inputs = np.linspace(0, 1, 100) if model.input_count else None
            sequence = model.sample(100, seed=0, inputs=inputs).observations
            with suppress(CollapseError):  # The kernels have run by then.
                model.fit(Batch([sequence], None if inputs is None else [inputs]), 3, None)
            for outlier in (0, 10_000) if emission.has_outliers else (0,):
                sequence[1] += outlier
                for call in (model.log_likelihood, model.viterbi, model.posteriors, model.log_beta, model.filter):
                    call(sequence, inputs=inputs)
                model.expected_transitions(sequence, inputs=inputs)
                model.sample_paths(sequence, 1, inputs=inputs)
print("ownimpl's kernels are compiled and cached.")
