from typing import Annotated

import typer

SHOWN = ("hmmlearn", "pomegranate", "dynamax", "numpy", "torch")


def environments(
    clear: Annotated[bool, typer.Option("--clear", help="Remove them all, except those in use.")] = False,
) -> None:
    """List the environments that upgrade and history have built, or clear them."""
    from crosscheck.report.text import counted, printable
    from crosscheck.targets.environments.cache import cache_folder, entries, remove

    found = entries()
    if clear:
        removed = sum(map(remove, found))
        kept = f" Kept {len(found) - removed}, in use." * (removed < len(found))
        typer.echo(printable(f"Removed {counted(removed, 'environment')} from {cache_folder()}.{kept}"))
        return
    typer.echo(printable(f"{counted(len(found), 'environment')} in {cache_folder()}"))
    for folder, manifest, last_used in found:
        held = "half built, and never used"
        if manifest:
            versions = [f"{name} {manifest.packages[name]}" for name in SHOWN if name in manifest.packages]
            held = f"{manifest.requirements} ({', '.join([f'Python {manifest.python}', *versions])})"
        typer.echo(printable(f"{folder.name}  {last_used:%Y-%m-%d %H:%M}  {held}"))
