"""Reading and writing JSON files."""

import json
import os
from pathlib import Path
from typing import Any


def read_json(path: Path) -> Any:
    # utf-8-sig also reads the files of Windows editors, which begin with a byte-order mark.
    return json.loads(path.read_text(encoding="utf-8-sig"), object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {key!r} appears twice, but keys must be distinct.")
        fields[key] = value
    return fields


def write_json(path: Path, content: Any) -> None:
    """Write beside the file and rename, so that an interruption leaves the old file whole."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
