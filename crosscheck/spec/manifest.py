"""What a library's folder says of it in `manifest.toml`. The keys at the top hold for every one of its `targets`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from packaging.specifiers import SpecifierSet
from pydantic import AfterValidator, ConfigDict, JsonValue


def version_range(text: str) -> str:
    SpecifierSet(text)  # raises a ValueError that names the fault
    return text


@dataclass(frozen=True)
class TargetManifest:
    __pydantic_config__ = ConfigDict(extra="forbid")

    name: str
    version: str | None = None  # where the worker does not report it
    language: str = "Python"

    # What to start: an adapter, in Python or in a language that has a kit, which is given the options; or a
    # command that speaks the protocol.
    adapter: Path | None = None
    options: dict[str, str] = field(default_factory=dict)
    command: tuple[str, ...] = ()

    # Where: in crosscheck's own environment, in this interpreter's, or in one that is built from these requirements.
    python: Path | None = None
    requirements: Path | None = None
    conda: Path | None = None  # or from these packages of conda-forge, one on each line
    megabytes: int = 0  # about what that environment takes, which is said before it is built
    programs: dict[str, str] = field(default_factory=dict)  # that it needs on the PATH, each with what installs it

    # These take the place of what the worker declares.
    conventions: tuple[str, ...] = ()
    limits: dict[str, JsonValue] = field(default_factory=dict)

    package: str | None = None  # the library's name on the index
    releases: Annotated[str, AfterValidator(version_range)] = (
        ""  # those that the adapter covers; on any other, a wrong answer could be the adapter's
    )
    extra: str | None = None  # the extra of hmm-crosscheck that installs it
    on_request: bool = False  # it runs only when it is named, or under `all`
    on_own_data: bool = True  # or else, on the user's own input, only when it is named
    is_default: bool = False  # the library with no option set, which is asked only what that changes
    is_earlier_api: bool = False  # it takes its siblings' place on the library's old releases
    seconds: float | None = None  # for all its calls in one run; the longest inputs are left out after that
    sample: tuple[str, ...] = ()  # patterns: of the shipped fixtures, it is asked about these alone
    benchmark: str = ""  # a pattern: the workloads on which it shows the library at its best
    compiles: bool = True  # then a slow first call says nothing of the later ones
