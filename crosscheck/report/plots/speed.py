"""The time of one call, for each workload and target."""

import math
from typing import TYPE_CHECKING

from crosscheck.report.plots.picture import Picture, add_legend, draw, series_style
from crosscheck.report.run.speed import WRONG, Speed, duration
from crosscheck.report.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROW_HEIGHT = 0.19
DESCRIPTION = (
    "The median time of one call, on a log scale: further left is faster. A hollow mark at the right edge is a wrong "
    "answer, which earns no time. A target with no mark was not timed there."
)


def speed_plot(speed: Speed, name: str, order: list[str]) -> Picture | None:
    """`order` gives each target the colour that it has in the other plots."""
    logs = {key: math.log10(timing.seconds) for key, timing in speed.timings.items() if timing.seconds}
    if not logs:
        return None
    styles = {target.name: series_style(order.index(target.name)) | {"linestyle": ""} for target in speed.targets}
    decades = range(math.floor(min(logs.values())), math.ceil(max(logs.values())) + 1)
    operations = speed.by_operation
    cells = list(operations.values())
    # Two panels side by side share the names of their workloads.
    names = [[*dict.fromkeys(w.name for each in cells[n : n + 2] for w in each)] for n in range(0, len(cells), 2)]
    heights = [ROW_HEIGHT * len(rows) for rows in names]

    def paint(figure: "Figure") -> None:
        panels = figure.subplots(
            len(names), min(len(cells), 2), sharey="row", squeeze=False, height_ratios=heights
        ).ravel()
        for n, (operation, workloads) in enumerate(operations.items()):
            axes, rows = panels[n], names[n // 2]
            for target, style in styles.items():
                timed = [workload for workload in workloads if (target, workload.id) in logs]
                axes.plot([logs[target, w.id] for w in timed], [rows.index(w.name) for w in timed], ms=5, **style)
                wrong = [rows.index(w.name) for w in workloads if speed.time(target, w.id).median == WRONG]
                axes.plot([decades[-1] + 0.2] * len(wrong), wrong, ms=6, fillstyle="none", **style)
            ticks = decades[:: math.ceil(len(decades) / 4)]
            axes.set_xticks(ticks, [duration(10.0**power) for power in ticks])
            axes.set_xticks(decades, minor=True)
            axes.set_yticks(range(len(rows)), [printable(row) for row in rows], fontsize=9)
            axes.set(
                title=printable(operation), xlim=(decades[0] - 0.1, decades[-1] + 0.3), ylim=(len(rows) - 0.4, -0.6)
            )
            axes.grid(which="both", alpha=0.25)
        for unused in panels[len(operations) :]:
            unused.set_axis_off()
        add_legend(figure, styles)

    return draw(name, DESCRIPTION, paint, height=sum(heights) + 0.7 * len(names) + 0.6)
