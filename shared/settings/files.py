"""Finds and reads the settings files."""

import glob
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

from shared.core.errors import UsageError
from shared.core.language import _

_MOST_BYTES = 8 * 2**20
_TOML_HINT = _(
    'Text, and a key with letters other than A-Z, needs straight "quotes"; text with a backslash '
    "needs 'single' ones"
)


@contextmanager
def reading_text(path: Path) -> Iterator[None]:
    """Says why a file that a person has named cannot be read."""
    try:
        yield
    except OSError as error:
        raise UsageError(
            _("cannot read {path}: {cause}", path=path, cause=error.strerror)
        ) from None
    except UnicodeDecodeError:
        raise UsageError(_("{path} is not UTF-8 text; save it as UTF-8", path=path)) from None


def read_file(path: Path, *, if_missing: str) -> dict[str, Any]:
    try:
        with reading_text(path):
            return tomllib.loads(_text_of(path, if_missing))
    except (ValueError, RecursionError) as error:
        raise UsageError(
            _(
                "{path} is not valid TOML: {error}. {toml_hint}",
                path=path,
                error=error,
                toml_hint=_TOML_HINT,
            )
        ) from None


def _text_of(path: Path, if_missing: str) -> str:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise UsageError(
                _(
                    "{path} is over {number} MiB, so it is no settings file",
                    path=path,
                    number=_MOST_BYTES >> 20,
                )
            )
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise UsageError(
            _("there is no settings file {path}; {if_missing}", path=path, if_missing=if_missing)
        ) from None


def included_files(patterns: Iterable[str], main: Path) -> list[Path]:
    """Each once, however many patterns or links lead to it, and never the main file."""
    files = {os.path.realpath(main): main}
    for pattern in patterns:
        for path in _matches(Path(os.path.expanduser(pattern)), main.parent):  # noqa: PTH111
            files.setdefault(os.path.realpath(path), path)
    return list(files.values())[1:]


def _matches(pattern: Path, folder: Path) -> Iterator[Path]:
    fixed = list(takewhile(lambda part: not re.search(r"[*?[]", part), pattern.parts))
    start = folder.joinpath(*fixed)
    if len(fixed) == len(pattern.parts):
        yield start
        return
    try:
        # Else a folder that cannot be read would look like one with no clients.
        os.scandir(start).close()
    except FileNotFoundError:
        return
    except OSError as error:
        raise UsageError(
            _("include: cannot read {start}: {cause}", start=start, cause=error.strerror)
        ) from None
    # Unlike Path.glob, it leaves out hidden files and folders.
    for found in sorted(glob.glob(str(pattern), root_dir=folder, recursive=True)):  # noqa: PTH207
        path = folder / found
        # The rest are secrets, and editors' locks and backups.
        if path.suffix == ".toml" and not path.name.startswith(("#", "~")) and not path.is_dir():
            yield path
