"""Error against sequence length."""

import math
import statistics
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from crosscheck.execution.record import Result, Run
from crosscheck.judging.verdicts import SUCCESSES
from crosscheck.report.plots.picture import Picture, add_legend, draw, series_style
from crosscheck.report.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANELS = {"log_likelihood": "Log-likelihood, relative error", "posteriors": "Posteriors, largest error"}
BANDS_A_DECADE = 2
FEWEST_BANDS = 3
MOST_SERIES = 10  # in one panel
COLUMNS, LONGEST_TITLE = 4, 20
DESCRIPTION = (
    "Error against sequence length. Each line is the median error of a target's right answers, over fixtures of "
    "about that length. Each hollow mark is a wrong answer, drawn at 1 when it is further off than that or is NaN."
)


def accuracy_plot(run: Run) -> Picture | None:
    lengths = {f.id: math.log10(max(f.steps / f.sequences, 1)) for f in run.fixtures if f.sequences}
    measured = [r for r in run.results if r.check in PANELS and r.digits is not None and r.fixture in lengths]
    if len({round(lengths[result.fixture] * BANDS_A_DECADE) for result in measured}) < FEWEST_BANDS:
        return None
    checks = [check for check in PANELS if any(result.check == check for result in measured)]
    names = [target.name for target in run.targets]

    def panel(axes: "Axes", check: str, shown: Sequence[str], title: str, every: int = 1) -> None:
        decades = range(0, math.floor(max(lengths[result.fixture] for result in measured)) + 1, every)
        for index, name in enumerate(shown):
            _series(axes, index, [r for r in measured if (r.target, r.check) == (name, check)], lengths)
        axes.set(title=printable(title), ylim=(-16.6, 0.8))
        axes.set_xticks(decades, [f"{10**power:,}" for power in decades])
        axes.set_yticks(range(-16, 1, 4 * every), ["1e-16", "1e-12", "1e-8", "1e-4", "1"][::every])
        axes.grid(axis="y", alpha=0.3)

    def together(figure: "Figure") -> None:
        for axes, check in zip(figure.subplots(1, len(checks), sharey=True, squeeze=False)[0], checks, strict=True):
            panel(axes, check, names, PANELS[check])
            axes.set_xlabel("steps in a sequence")
        add_legend(figure, {name: series_style(index) for index, name in enumerate(names)})

    def apart(figure: "Figure") -> None:
        panels = figure.subplots(rows, COLUMNS, sharex=True, sharey=True).ravel()
        for axes, name in zip(panels, scored, strict=False):
            panel(axes, checks[0], [name], textwrap.fill(name, LONGEST_TITLE), every=2)
        for unused in panels[len(scored) :]:
            unused.set_axis_off()
        figure.suptitle(PANELS[checks[0]], x=0, ha="left")
        figure.supxlabel("steps in a sequence")

    if len(names) <= MOST_SERIES:
        return draw("error against length", DESCRIPTION, together, height=3.9)
    scored = list(dict.fromkeys(result.target for result in measured if result.check == checks[0]))
    rows = math.ceil(len(scored) / COLUMNS)
    return draw("error against length", DESCRIPTION, apart, height=0.8 + 1.35 * rows)


def _series(axes: "Axes", index: int, results: list[Result], lengths: dict[str, float]) -> None:
    bands, wrong = defaultdict(list), set()
    for result in results:
        length, error = lengths[result.fixture], -(result.digits or 0)
        if result.verdict in SUCCESSES:
            bands[round(length * BANDS_A_DECADE)].append((length, error))
        elif result.verdict == "wrong":
            wrong.add((round(length, 2), error))
    medians = [[statistics.median(each) for each in zip(*bands[band], strict=True)] for band in sorted(bands)]
    style = series_style(index)
    axes.plot([x for x, _ in medians], [y for _, y in medians], markersize=4.5, linewidth=1.3, **style)
    # Targets are often wrong by the same amount, so each has a size of its own, and none hides another.
    style |= {"linestyle": "", "fillstyle": "none", "markersize": 3 + 1.2 * (index % 7), "markeredgewidth": 0.8}
    axes.plot([x for x, _ in sorted(wrong)], [y for _, y in sorted(wrong)], **style)
