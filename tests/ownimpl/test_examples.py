"""The example scripts run, and print what they should."""

import re
import runpy
import sys

import pytest

from tests.ownimpl.models import EXAMPLES


@pytest.fixture
def run(monkeypatch, capsys):
    def output_of(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        return capsys.readouterr().out

    return output_of


def test_weather_learns_the_chain_and_draws_its_curve(run, tmp_path):
    output = run("weather.py", "--plot", tmp_path / "curve.png")
    learned, true = map(float, re.search(r"learned (\S+), true (\S+)", output).groups())
    assert abs(learned - true) < 0.04
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_earthquakes_reaches_the_published_optimum_and_chooses_by_bic(run):
    output = run("earthquakes.py")
    table = [line.split() for line in output.splitlines()[1:5]]
    assert table[1][1] == "-341.879"  # Zucchini and MacDonald (2009), Table 4.1.
    assert f"BIC chooses {min(table, key=lambda row: float(row[3]))[0]} states" in output


def test_the_tagger_tells_a_noun_from_a_verb_in_its_sample(run):
    assert run("tagger.py").count("the/DET cook/NOUN") == 2


def test_only_the_tagger_of_order_2_can_use_the_tag_before_last(run, tmp_path):
    def sentence(first, last):
        words = [("1-2", "range", "_"), ("1", first, first), ("2", "mid", "M"), ("3", "same", last)]
        return "".join("\t".join([index, word, "_", tag, *"______"]) + "\r\n" for index, word, tag in words) + "\r\n"

    (tmp_path / "own.conllu").write_bytes(((sentence("A", "X") + sentence("B", "Y")) * 5).encode())
    assert re.findall(r"(\d) of 6", run("tagger.py", tmp_path / "own.conllu")) == ["5", "6"]


def numbers_in(text):
    return [*map(float, re.findall(r"\d+(?:\.\d+)?", text))]


def test_regimes_finds_the_great_moderation(run, tmp_path):
    before, _, since = numbers_in(run("regimes.py", "--plot", tmp_path / "plot.png").splitlines()[-1])
    assert before > 80 and since < 20  # McConnell and Perez-Quiros (2000) date the fall in volatility to 1984.
    assert (tmp_path / "plot.png").exists()


def test_movement_finds_the_effect_of_heat_within_its_standard_error(run, tmp_path):
    found, error, true = numbers_in(run("movement.py", "--plot", tmp_path / "plot.png"))
    assert abs(found - true) < 2 * error < 0.1
    assert (tmp_path / "plot.png").exists()


def test_mixed_columns_finds_what_the_trials_were_drawn_from(run, tmp_path):
    found = numbers_in(run("mixed_columns.py", "--plot", tmp_path / "plot.png"))
    assert found == pytest.approx([245, 50, 545, 92], rel=0.1)
    assert (tmp_path / "plot.png").exists()
