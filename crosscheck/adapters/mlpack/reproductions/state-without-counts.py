"""hmm_train with labels gives a state that only ends the sequence transitions that sum to 0."""

import sys
import tempfile

import mlpack
import numpy as np

with tempfile.TemporaryDirectory() as folder:
    file = f"{folder}/steps.csv"  # both the symbols and their labels
    np.savetxt(file, [0, 0, 1], fmt="%d")
    model = mlpack.hmm_train(input_file=file, labels_file=file, type="discrete", states=2)["output_model"]
got = model.get_cpp_params()["HMMModel"]["value0"]["smartPointer"]["ptr_wrapper"]["data"]["transition"][1]
print("got", got)
print("right any row that sums to 1")  # the data leave the moves from state 1 open
sys.exit(not np.isclose(got.sum(), 1))
