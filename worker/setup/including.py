"""Finds the place for a new client's file, and has the main file include it."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path

from shared.core.errors import PressrelayError, UsageError
from shared.core.language import _
from shared.settings.load import INCLUDE_VARIABLE, load_settings
from shared.settings.root import Settings
from worker.setup.settings_file import require_writable, write_privately

_USUAL = "clients/*.toml"
_BOM = "\ufeff"


class Including:
    """Make it before the first question: it raises if the files could not be written."""

    def __init__(self, main: Path, settings: Settings) -> None:
        self._main = main
        folders = (_folder_of(pattern) for pattern in settings.include)
        folder = next(filter(None, folders), None)
        self._needs_pattern = folder is None
        self._folder = main.parent / (folder or Path(_USUAL).parent)
        if self._needs_pattern:
            require_writable(main)
            _with_pattern(main, self._main_text() or "")
        require_writable(self._folder / "_" if self._folder.exists() else self._folder)

    def file_of(self, name: str) -> Path:
        return self._folder / f"{name}.toml"

    def write(self, name: str, text: str) -> Path:
        """If the settings would then be wrong, all stays as it was."""
        file, before = self.file_of(name), self._main_text()
        owner = None if before is None else self._main.stat()
        self._make_folder(owner)
        write_privately(file, text, replace=False, owner=owner)
        try:
            if self._needs_pattern:
                self._write_main(_with_pattern(self._main, before or ""), owner)
            load_settings(self._main)
        except PressrelayError as error:
            file.unlink()
            if before is None:
                self._main.unlink(missing_ok=True)
            elif self._main_text() != before:
                self._write_main(before, owner)
            raise type(error)(_("no client was added: {error}", error=error)) from None
        return file

    def _main_text(self) -> str | None:
        """With its own BOM and line ends."""
        return self._main.read_bytes().decode() if self._main.exists() else None

    def _write_main(self, text: str, was: os.stat_result | None) -> None:
        write_privately(self._main, text, replace=True, owner=was)
        if was:
            self._main.chmod(was.st_mode & 0o777)

    def _make_folder(self, owner: os.stat_result | None) -> None:
        with suppress(OSError):  # Writing the file says why.
            self._folder.mkdir(mode=0o700)
            if owner:
                os.chown(self._folder, owner.st_uid, owner.st_gid)


def _folder_of(pattern: str) -> Path | None:
    """If it takes any client's file in one folder."""
    path = Path(os.path.expanduser(pattern))  # noqa: PTH111
    folder = path.parent.parent if path.parent.name == "**" else path.parent
    return folder if path.name in ("*", "*.toml") and not re.search(r"[*?[]", str(folder)) else None


def _with_pattern(main: Path, text: str) -> str:
    """Every other byte stays."""
    bom, body = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
    values, end = tomllib.loads(body), "\r\n" if "\r\n" in body else "\n"
    if "include" in values:
        body = re.sub(r"(?m)^[ \t]*include\s*=\s*\[", rf'\g<0>"{_USUAL}", ', body, count=1)
    else:
        body = f'include = ["{_USUAL}"]{end}{end}{body}'
    wanted = values | {"include": [_USUAL, *values.get("include", ())]}
    if os.environ.get(INCLUDE_VARIABLE) or tomllib.loads(body) != wanted:
        place = INCLUDE_VARIABLE if os.environ.get(INCLUDE_VARIABLE) else main
        raise UsageError(_('add "{pattern}" to include in {place}', pattern=_USUAL, place=place))
    return bom + body
