from pathlib import Path

import numpy as np
import pytest

import crosscheck
from crosscheck.errors import CannotRun
from crosscheck.targets.client import TargetError
from crosscheck.targets.registry import ADAPTERS

pytestmark = pytest.mark.scoreboard

EXAMPLE = Path(__file__).parents[2] / "examples/kits/my_hmm.m"
FEW = {"fixtures": "categorical-0*", "checks": ["log_likelihood", "viterbi"]}
AWKWARD = [0.1, 1 / 3, -0.0, 5e-324, 2.2250738585072011e-308, 1.7976931348623157e308, 2.0**63, np.inf, -np.inf, np.nan]
MODEL = {"start": [1.0], "transition": [[1.0]], "emission": {"family": "categorical", "probs": [[0.5, 0.5]]}}
PROBE = """function adapter = probe()
  adapter.FAMILIES = {'categorical', 'gaussian', 'product'};
  adapter.MISSING = true;
  adapter.OPTIONS.em_step = {'known_states'};
  adapter.stationary = @noisy;
  adapter.round_trip = @(model) model;
  adapter.posteriors = @(model, sequence) sequence;
  adapter.filter = @(model, sequence) size_and_corner(model.emission.covariances);
  adapter.batch_posteriors = @(model, batch, lengths) batch;
  adapter.viterbi = @(model, sequence) sequence;
  adapter.em_step = @(model, sequences, options) setfield(model, 'start', [options.known_states{end}{:}]);
  adapter.log_alpha = @(model, sequence) error('too "far"');
  adapter.log_beta = @(model, sequence) error('crosscheck:unsupported', 'not today');
end

function rows = size_and_corner(table)
  rows = [size(table, 1:3); table(end, 1, end), 0, 0];
end

function start = noisy(model)
  start = model.start
  fprintf('no newline');
end
"""


def written(folder, name, text):
    (folder / name).write_text(text)
    return str(folder / name)


def gaussian(states, features):
    covariances = np.arange(states * features**2.0).reshape(states, features, features).tolist()
    emission = {"means": np.ones((states, features)).tolist(), "covariance_type": "full", "covariances": covariances}
    chain = {"start": [1 / states] * states, "transition": np.eye(states).tolist()}
    return chain | {"emission": {"family": "gaussian", **emission}}


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    with crosscheck.open_target(written(tmp_path_factory.mktemp("kit"), "probe.m", PROBE)) as target:
        yield target


def test_right_code_passes():
    assert crosscheck.validate(EXAMPLE, **FEW).passed


def test_a_planted_mistake_is_caught(tmp_path):
    wrong = EXAMPLE.read_text().replace("log(model.transition)", "log(model.transition')")
    outcome = crosscheck.validate(written(tmp_path, EXAMPLE.name, wrong), **FEW)
    assert not outcome.passed and "transposed" in outcome.findings[0].cause


def test_floats_make_the_round_trip_bit_for_bit(probe):
    drawn = np.frombuffer(np.random.default_rng(0).bytes(8 * 2000))
    floats = np.concatenate([AWKWARD, drawn[np.isfinite(drawn)]])
    assert probe.stationary(MODEL | {"start": floats}).tobytes() == floats.tobytes()


@pytest.mark.parametrize(("states", "features"), [(1, 1), (1, 2), (2, 1), (2, 3)])
def test_shapes_survive_sizes_of_one(probe, states, features):
    model = gaussian(states, features) | {"states": ['a "b", [c\\', "inf"][:states]}
    assert probe.round_trip(model) == model
    corner = model["emission"]["covariances"][-1][0][-1]
    assert probe.filter(model, [[0] * features]).tolist() == [[states, features, features], [corner, 0, 0]]
    for steps in (1, 4):
        batch = np.arange(states * steps * features).reshape(states, steps, features)
        assert probe.posteriors(model, batch[0]).tolist() == batch[0].tolist()
        assert probe.batch_posteriors(model, batch, [steps] * states).tolist() == batch.tolist()


def test_symbols_and_states_count_from_one(probe):
    assert probe.posteriors(MODEL, [0, 1]).tolist() == [[1, 2]]
    assert probe.viterbi(MODEL, [0])[0].tolist() == [0]
    assert probe.em_step(MODEL, [[0, 1, 0]], known_states=[[0, None, [0, 1]]])["start"] == [1, 1, 2]


def test_a_product_has_symbols_from_one_and_gaps_as_nan(probe):
    model = MODEL | {"emission": {"family": "product", "parts": [gaussian(1, 1)["emission"], MODEL["emission"]]}}
    given = probe.posteriors(model, [[0.5, 0], None, [None, 1]])
    np.testing.assert_array_equal(given, [[0.5, 1], [np.nan, np.nan], [np.nan, 2]])
    assert probe.round_trip(model) == model


def test_errors_and_refusals(probe):
    with pytest.raises(TargetError, match='too "far"'):
        probe.log_alpha(MODEL, [0])
    with pytest.raises(NotImplementedError, match="not today"):
        probe.log_beta(MODEL, [0])


@pytest.mark.parametrize("text", ["x = 1;", "function x = mine()\n x = 1;\nend"])
def test_a_file_of_another_form_gets_advice(tmp_path, text):
    with pytest.raises(CannotRun, match=r"function adapter = mine\(\)"):
        crosscheck.open_target(written(tmp_path, "mine.m", text))


def test_without_the_statistics_package_the_error_says_how_to_install_it(tmp_path):
    written(tmp_path, "pkg.m", "function found = pkg(varargin)\n found = {};\nend")
    with pytest.raises(CannotRun, match="apt-get install octave octave-statistics"):
        crosscheck.open_target(written(tmp_path, "adapter.m", (ADAPTERS / "octave/adapter.m").read_text()))
