"""Everything that a diff leaves in its output folder."""

from collections.abc import Iterable
from pathlib import Path

from crosscheck.errors import InputError
from crosscheck.report import diff_text
from crosscheck.report.folder import replace_files, script_path, unedited
from crosscheck.report.junit import JunitCase, junit_xml
from crosscheck.report.pages import render_page
from crosscheck.runs.record import Run
from crosscheck.upgrades.movement import KINDS
from crosscheck.upgrades.record import Diff, Group


def check_diff_folder(out: Path) -> None:
    if (out / "run.json").exists():
        raise InputError(f"{out} holds a run, whose reports the diff would overwrite. Give another --out.")


def write_diff(diff: Diff, out: Path, runs: Iterable[Run] = ()) -> None:
    """`runs` are the old and the new one, where they are not saved elsewhere."""
    files = {out / side / "run.json": run.to_json() for side, run in zip(("old", "new"), runs, strict=False)}
    for extension in ("html", "md"):
        files[out / f"report.{extension}"] = render_page(
            f"diff.{extension}.jinja", diff=diff, text=diff_text, kinds=KINDS
        )
    files |= {**_scripts(diff, out), out / "junit.xml": _junit(diff), out / "diff.json": diff.model_dump_json() + "\n"}
    replace_files(_scripts_of_last_diff(out), files)


def _scripts(diff: Diff, out: Path) -> dict[Path, str]:
    return {script_path(out, group.script_name): group.script for group in diff.groups if group.script}


def _scripts_of_last_diff(out: Path) -> set[Path]:
    try:
        return unedited(_scripts(Diff.model_validate_json((out / "diff.json").read_bytes()), out))
    except (OSError, ValueError):
        return set()


def _junit(diff: Diff) -> str:
    """One test case a cause. What is shown but does not fail is skipped, with its message."""
    compared = JunitCase("upgrade", "something is compared")
    whole = [compared._replace(outcome="error", message="Nothing was compared.") if diff.exit_status == 3 else compared]
    whole += [JunitCase("not compared", why, "skipped", f"{count} results") for why, count in diff.uncompared.items()]
    return junit_xml({f"{diff.old} -> {diff.new}": [*whole, *(_case(diff, group) for group in diff.groups)]})


def _case(diff: Diff, group: Group) -> JunitCase:
    case, example = JunitCase(f"{group.library}.{group.kind}", group.title), group.example
    if group.kind in ("fixed", "newly supported"):
        return case
    message = f"{diff_text.reach(group)}. {example.check} on {example.fixture}: {example.before} -> {example.after}"
    return case._replace(outcome="failure" if diff.fails(group.kind) else "skipped", message=message)
