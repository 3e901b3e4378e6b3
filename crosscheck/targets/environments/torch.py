"""Lending the installed torch to an environment. From the index it would be gigabytes, most of it CUDA."""

import os
import re
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

GPU_PACKAGE = re.compile(r"(nvidia|cuda|jax-cuda\d*)-.*|triton")


@cache
def installed() -> dict[str, metadata.Distribution]:
    """torch and the GPU libraries that came with it; nothing when there is no torch."""
    everything: dict[str, metadata.Distribution] = {
        canonicalize_name(each.name): each for each in metadata.distributions() if each.name
    }
    if "torch" not in everything:
        return {}
    has_gpu = any(GPU_PACKAGE.fullmatch(canonicalize_name(needed.name)) for needed in _needs(everything["torch"]))
    return {
        name: each for name, each in everything.items() if name == "torch" or (has_gpu and GPU_PACKAGE.fullmatch(name))
    }


def write_stand_in(folder: Path) -> Path:
    """A wheel with no code that tells uv the installed torch's version and its small dependencies."""
    torch = installed().get("torch")
    version = torch.version if torch else "2.0.0"
    needs = [needed for needed in (_needs(torch) if torch else ()) if canonicalize_name(needed.name) not in installed()]
    headers = ["Metadata-Version: 2.1", "Name: torch", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
    path = folder / f"torch-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"torch-{version}.dist-info/METADATA", "\n".join(headers) + "\n")
    return path


def lend(site_packages: Path) -> None:
    """Linked file by file, so that whatever the environment writes, such as bytecode, stays in its own folders."""
    for distribution in installed().values():
        for file in distribution.files or ():
            source, link = Path(str(file.locate())), site_packages / file
            if ".." not in file.parts and source.is_file() and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                try:
                    os.link(source, link)
                except OSError:  # another file system, or another user's file
                    link.symlink_to(source)


def _needs(distribution: metadata.Distribution) -> Iterator[Requirement]:
    for needed in map(Requirement, distribution.requires or ()):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            yield needed
