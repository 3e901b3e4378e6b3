"""`python -m ownimpl` compiles the usual kernels now, so that no first call has to wait for them."""

import numpy as np

from ownimpl import HMM, Batch, Categorical, Gaussian, Periodic, Poisson

MATRIX = [[0.9, 0.1], [0.2, 0.8]]

for emission in (Categorical(MATRIX), Gaussian([[0], [2]], [[1], [1]]), Poisson([[1], [4]])):
    for transition in (np.array(MATRIX), Periodic([MATRIX])):
        model = HMM(np.array([0.5, 0.5]), transition, emission)
        data = Batch([model.sample(100, seed=0).observations])
        for call in (model.log_likelihood, model.viterbi, model.posteriors, model.em_step):
            call(data)
        model.fit(data, max_steps=5, tol=None)
print("ownimpl's kernels are compiled and cached.")
