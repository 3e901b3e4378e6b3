"""How large the user's input may be. Beyond these, the referee needs too much time or memory."""

from pathlib import Path
from typing import Any

from crosscheck.errors import InputError
from crosscheck.files import read_json

FILE_BYTES = 100_000_000
NESTING = 8
STEPS = 1_000_000
VALUES = 5_000_000
STATES_BY_STEPS = 2_000_000
DENSITY_TERMS = 50_000_000  # states x features x steps
TRANSITIONS = 200_000_000  # states x states x steps


def check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}.")
    check_count(path, path.stat().st_size, FILE_BYTES, "bytes")


def check_count(source: object, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{source}: {count:,} {what}, and the limit is {limit:,}. Check a part of the data.")


def check_work(source: object, states: int, steps: int, features: int) -> None:
    check_count(source, steps, STEPS, "steps")
    check_count(source, steps * features, VALUES, "values")
    check_count(source, states * steps, STATES_BY_STEPS, "states x steps")
    check_count(source, states * features * steps, DENSITY_TERMS, "states x features x steps")
    check_count(source, states**2 * steps, TRANSITIONS, "states x states x steps")


def read_limited_json(path: Path) -> Any:
    check_file(path)
    content = read_json(path)
    level = [content]
    for _ in range(NESTING):
        tables = (item.values() if type(item) is dict else item for item in level if type(item) in (dict, list))
        level = [child for table in tables for child in table if type(child) in (dict, list)]
    if level:
        raise InputError(f"{path}: nested more than {NESTING} levels deep, which no model or data is.")
    return content
