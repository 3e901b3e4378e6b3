import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import crosscheck
from crosscheck.errors import InputError
from crosscheck.targets.client import TargetError

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("node"), reason="needs node")]

EXAMPLE = Path(__file__).parents[2] / "examples/kits/my_hmm.js"
FEW = {"fixtures": "categorical-0*", "checks": ["log_likelihood", "viterbi"]}
AWKWARD = [0.1, 1 / 3, -0.0, 5e-324, 2.2250738585072011e-308, 1.7976931348623157e308, 2.0**63, np.inf, -np.inf, np.nan]
MODEL = {"start": [1.0], "transition": [[1.0]], "emission": {"family": "categorical", "probs": [[0.5, 0.5]]}}


def written(folder, text, name="mine.js"):
    (folder / name).write_text(text)
    return str(folder / name)


def test_right_code_passes():
    assert crosscheck.validate(EXAMPLE, **FEW).passed


def test_a_planted_mistake_is_caught(tmp_path):
    wrong = EXAMPLE.read_text().replace("transition[i][j]", "transition[j][i]")
    outcome = crosscheck.validate(written(tmp_path, wrong), **FEW)
    assert not outcome.passed and "transposed" in outcome.findings[0].cause


@pytest.mark.parametrize(
    ("name", "export"), [("mine.js", "exports.stationary ="), ("mine.mjs", "export const stationary =")]
)
def test_floats_make_the_round_trip_bit_for_bit(tmp_path, name, export):
    drawn = np.frombuffer(np.random.default_rng(0).bytes(8 * 2000))
    floats = np.concatenate([AWKWARD, drawn[np.isfinite(drawn)]])
    echo = f"{export} async (model) => (process.stdout.write('no newline'), Float64Array.from(model.start));"
    with crosscheck.open_target(written(tmp_path, echo, name)) as target:
        assert target.stationary(MODEL | {"start": floats}).tobytes() == floats.tobytes()


def test_errors_refusals_options_and_settings(tmp_path):
    adapter = """
        exports.OPTIONS = { log_likelihood: ["known_states"] };
        exports.configure = ({ scale }) => { exports.scale = Number(scale); };
        exports.log_likelihood = (model, sequence, { known_states }) => exports.scale * known_states.length;
        exports.viterbi = async () => { throw new RangeError("too far"); };
        exports.posteriors = () => { throw { unsupported: "not today" }; };
    """
    written(tmp_path, f'adapter = {json.dumps(written(tmp_path, adapter))}\noptions.scale = "3"', "manifest.toml")
    with crosscheck.open_target(str(tmp_path)) as target:
        with pytest.raises(TargetError, match="RangeError: too far"):
            target.viterbi(MODEL, [0])
        with pytest.raises(NotImplementedError, match="not today"):
            target.posteriors(MODEL, [0])
        assert target.log_likelihood(MODEL, [0, 1], known_states=[0, None]) == 6


def test_a_changed_argument_is_caught(tmp_path):
    wrong = EXAMPLE.read_text().replace("return logSum(alpha);", "sequence.length = 0; return logSum(alpha);")
    assert not crosscheck.validate(written(tmp_path, wrong), checks="arguments", tiers="core").passed


def test_a_name_in_camel_case_gets_a_hint(tmp_path):
    with pytest.raises(InputError, match="meant to be log_likelihood"):
        crosscheck.validate(written(tmp_path, "exports.logLikelihood = () => 0;"), **FEW)
