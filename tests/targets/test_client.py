import math
import venv

import numpy as np
import pytest

import crosscheck
from crosscheck.errors import InputError
from crosscheck.targets.client import TargetError
from tests import scripts

# From Wikipedia's article on the Viterbi algorithm: the best path is 0, 0, 1, with probability 0.01512.
FEVER = {
    "start": [0.6, 0.4],
    "transition": [[0.7, 0.3], [0.4, 0.6]],
    "emission": {"family": "categorical", "probs": [[0.5, 0.4, 0.1], [0.1, 0.3, 0.6]]},
}


@pytest.mark.parametrize("name", ["ownimpl", "hmmlearn-log", "pomegranate-dense"])
def test_one_call_shape_for_every_library(name):
    with crosscheck.open_target(name) as library:
        path, score = library.viterbi(FEVER, np.array([0, 1, 2]))
        assert path.tolist() == [0, 0, 1]
        assert score is None or score == pytest.approx(math.log(0.01512))
        assert library.log_likelihood(FEVER, [0]) == pytest.approx(math.log(0.6 * 0.5 + 0.4 * 0.1))
        assert library.posteriors(FEVER, [0, 1]).shape == (2, 2)
        assert library.em_step(FEVER, [[0, 0]])["emission"]["probs"] == [[1, 0, 0], [1, 0, 0]]
        with pytest.raises(TargetError, match=name):
            library.log_likelihood(FEVER, [9])


def test_a_library_name_that_means_several_targets_is_refused():
    with pytest.raises(InputError, match="hmmlearn-log, hmmlearn-scaling"):
        crosscheck.open_target("hmmlearn")


def test_a_missing_library_is_exit_3_with_how_to_install_it(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    (site_packages,) = (tmp_path / "bare").glob("lib/*/site-packages")
    (site_packages / "numpy").symlink_to(np.__path__[0])
    finished = scripts.crosscheck("run", "--target", "hmmlearn", "--python", tmp_path / "bare/bin/python", cwd=tmp_path)
    assert finished.returncode == 3
    assert "-m pip install hmmlearn" in finished.stderr
    assert not (tmp_path / "reports").exists()
