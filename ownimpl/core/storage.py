"""Reading and writing JSON files."""

import json
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from ownimpl.arrays import Fields


def read_json(path: Path) -> Fields:
    # utf-8-sig also reads the files of Windows editors, which begin with a byte-order mark.
    return json.loads(path.read_text(encoding="utf-8-sig"), object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, object]]) -> Fields:
    fields: Fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {key!r} appears twice, but keys must be distinct.")
        fields[key] = value
    return fields


def write_json(path: Path, content: Fields) -> None:
    """Write beside the file and rename, so that an interruption leaves the old file whole."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    path = Path(os.path.realpath(path))  # Renaming onto a link would replace it, and leave its target as it was.
    draft, replaces = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp"), path.exists()
    try:
        created = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if replaces else 0o666)
        with os.fdopen(created, "wb") as file:
            if replaces:
                _copy_access(path, draft)
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> None:
    """Let the same people read the new file, and no others."""
    was, now = old.stat(), new.stat()
    if (was.st_uid, was.st_gid) != (now.st_uid, now.st_gid):
        with suppress(PermissionError):
            os.chown(new, -1, was.st_gid)
            os.chown(new, was.st_uid, -1)
    shutil.copystat(old, new)  # The mode, and any access control list.
    if new.stat().st_gid != was.st_gid:
        new.chmod(stat.S_IMODE(was.st_mode) & ~stat.S_IRWXG)
