"""What the user asks an environment to hold."""

import re
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from crosscheck.errors import InputError
from crosscheck.targets.environments.index import without_credentials

# Spaces inside one requirement, as in "numpy >= 1.24, < 2".
INNER_SPACES = re.compile(r"\s*([<>=!~]=|[<>]|@)\s*|\s*(,)\s*(?=[<>=!~])")
ARCHIVES = (".whl", ".tar.gz", ".zip")
LISTS = (".txt", ".in", ".lock")


@dataclass(frozen=True)
class Requirements:
    """Requirements one by one, or a file of them, which uv reads."""

    label: str
    lines: tuple[str, ...] = ()
    file: Path | None = None

    @classmethod
    def parse(cls, text: str) -> "Requirements":
        label = without_credentials(text.strip())
        if _exists(text) and Path(text).is_file() and not text.endswith(ARCHIVES):
            return cls(label, file=Path(text))
        if _is_local_package(text):
            return cls(label, (_line(text),))
        words = [word.rstrip(",") for word in INNER_SPACES.sub(r"\1\2", text).split()]
        if not any(words):
            raise InputError('A side is empty. Give requirements, such as "hmmlearn==0.3.0 numpy<2".')
        return cls(label, tuple(_line(word) for word in words if word))


def _line(word: str) -> str:
    if _is_local_package(word):
        return Path(word).resolve().as_uri()
    if word.endswith((*LISTS, *ARCHIVES)) and "://" not in word:
        advice = "a requirements file must stand alone" if _exists(word) else "no such file"
        raise InputError(f"{word}: {advice}.")
    if re.fullmatch(r"[\d.]+", word):
        raise InputError(f"{word!r} is a version alone. Write it with its package, as in hmmlearn=={word}.")
    try:
        return str(Requirement(word))
    except InvalidRequirement:
        raise InputError(
            f"{without_credentials(word)!r} is not a requirement, a file or an interpreter. Requirements look like "
            '"hmmlearn==0.3.0 numpy<2"; options and markers go in a requirements file.'
        ) from None


def _is_local_package(word: str) -> bool:
    """A bare name is always a package on the index, even where a folder has that name."""
    is_project = word != Path(word).name or word == "."
    return _exists(word) and (word.endswith(ARCHIVES) or (is_project and Path(word).is_dir()))


def _exists(word: str) -> bool:
    try:
        return bool(word) and Path(word).exists()
    except OSError:  # longer than a file's name can be
        return False
