"""Workers for other languages. Each loads an adapter, a file of plain functions, and speaks the protocol for it."""

from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent


class Kit(NamedTuple):
    language: str
    launcher: tuple[str, ...]
    worker: str
    install: str  # the command that brings the launcher

    def command(self, adapter: Path) -> tuple[str, ...]:
        return (*self.launcher, str(FOLDER / self.worker), str(adapter))


# By the adapter's suffix.
KITS = {
    ".r": Kit("R", ("Rscript", "--no-save"), "worker.R", "apt-get install r-base-core r-cran-jsonlite"),
    ".m": Kit(
        "Octave",
        ("octave", "--no-window-system", "--quiet", "--norc", "--no-history"),
        "worker.m",
        "apt-get install octave",
    ),
    **dict.fromkeys((".js", ".cjs", ".mjs"), Kit("JavaScript", ("node",), "worker.js", "apt-get install nodejs")),
}
