"""Everything that a run leaves in its output folder."""

from pathlib import Path

from crosscheck.errors import CannotRun
from crosscheck.files import safe_name, write_files
from crosscheck.report.junit import render_junit
from crosscheck.report.pages import render_page
from crosscheck.report.text import conclusion
from crosscheck.runs.record import Run, read_run

PAGES = ("report.html", "report.md")


def write_run(run: Run, out: Path) -> None:
    scripts = {script_path(out, finding.script_name): finding.script for finding in run.findings if finding.script}
    outdated = _scripts_of_last_run(out) - set(scripts)
    pages = {out / name: render_page(f"{name}.jinja", run=run, conclusion=conclusion(run)) for name in PAGES}
    # run.json goes last: whoever finds a new one finds its reports beside it.
    write_files({**scripts, **pages, out / "junit.xml": render_junit(run), out / "run.json": run.to_json()})
    for path in outdated:
        path.unlink(missing_ok=True)


def script_path(out: Path, name: str) -> Path:
    return out / "findings" / f"{safe_name(name.removesuffix('.py'))}.py"


def _scripts_of_last_run(out: Path) -> set[Path]:
    """Only scripts that are still as the last run wrote them: the user's own files and edits stay."""
    try:
        written = {script_path(out, finding.script_name): finding.script for finding in read_run(out).findings}
    except CannotRun:
        return set()
    return {path for path, script in written.items() if path.is_file() and path.read_bytes() == script.encode()}
