"""Reads the settings file, lays the environment over it, and explains what is wrong."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from shared.core.errors import UsageError
from shared.core.settings import Section
from shared.settings.root import Settings

DEFAULT_FILE = Path("pressrelay.toml")
FILE_VARIABLE = "PRESSRELAY_CONFIG"
_PREFIX = "PRESSRELAY_"
_MOST_BYTES = 8 * 2**20
_ROUTE_LISTS = ("mirror", "announce")
_TOML_HINT = (
    'Text, and a key with letters other than A-Z, needs straight "quotes"; '
    "text with a backslash needs 'single' ones"
)

_PLAIN_WORDS = {
    "missing": "is required",
    "tuple_type": "must be a list in [brackets], or tables under [[double brackets]]",
    "model_type": "must be a table of settings",
    "dict_type": "must be a table",
    "string_type": 'must be text in "quotes"',
}


def settings_path(given: Path | None) -> Path:
    return given or Path(os.environ.get(FILE_VARIABLE) or DEFAULT_FILE)


def load_settings(given: Path | None = None) -> Settings:
    """Settings from the given file, `PRESSRELAY_CONFIG` or ./pressrelay.toml."""
    path = settings_path(given)
    overrides = dict(_overrides(os.environ))
    environment_alone = overrides and path == DEFAULT_FILE and not path.exists()
    values = {} if environment_alone else _read(path)
    for variable, text in sorted(overrides.items()):
        _override(values, variable, text)
    if not _has_setting(values):
        raise UsageError(
            f"{path} holds no settings; fill it in, run `pressrelay init --force`, "
            "or name another file with --config"
        )
    source = "the environment" if environment_alone else str(path)
    if overrides and not environment_alone:
        source += " or the environment"
    return check_settings(values, folder=path.absolute().parent, source=source)


def check_settings(values: Mapping[str, Any], *, folder: Path, source: str) -> Settings:
    """Validate parsed settings. Relative paths in them start at `folder`."""
    try:
        return Settings.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        problems = (line for details in error.errors() for line in _explain(details).splitlines())
        listing = "".join(f"\n  {problem}" for problem in dict.fromkeys(problems))
        # Not chained: the library's own text quotes the values, secrets included.
        raise UsageError(f"wrong settings in {source}:{listing}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise UsageError(f"{path} is over {_MOST_BYTES >> 20} MiB, so it is no settings file")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UsageError(
            f"there is no settings file {path}; create it with `pressrelay init`, "
            "or name another with --config"
        ) from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. {_TOML_HINT}") from None


def _has_setting(value: object) -> bool:
    return not isinstance(value, dict) or any(map(_has_setting, value.values()))


def _overrides(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    known = _keys(Settings)
    for variable, text in environment.items():
        # Empty means unset, as in Compose.
        if not (variable.startswith(_PREFIX) and text):
            continue
        first, nested, _ = variable.removeprefix(_PREFIX).lower().partition("__")
        table, _, key = first.partition("_")
        if key and key in _keys_in(table):
            meant = f"{_PREFIX}{table}__{key}".upper()
            raise UsageError(f"{variable} names no setting; write {meant}, with two underscores")
        # Other programs share the prefix (Kubernetes sets PRESSRELAY_PORT), so a plain name
        # counts only when it is a setting or a slip for one.
        if nested or _nearest(first, known, 0.8):
            yield variable, text


def _override(values: dict[str, Any], variable: str, text: str) -> None:
    *parents, last = variable.removeprefix(_PREFIX).lower().split("__")
    table: Any = values
    for key in parents:
        if isinstance(table, list) and re.fullmatch("[0-9]{1,3}", key):
            table += [{} for _ in range(len(table), int(key) + 1)]
            table = table[int(key)]
        elif table is values and key in _ROUTE_LISTS:
            table = table.setdefault(key, [])
        elif isinstance(table, dict):
            table = table.setdefault(_as_spelled(key, table), {})
        else:
            table = None
    if not isinstance(table, dict):
        raise UsageError(
            f"{variable} names no setting: {'.'.join(parents)} is not a table; "
            f"a route needs its number, as in {_PREFIX}MIRROR__0__STATUS"
        )
    # A secret and its file are one setting, and either form overrides both.
    table.pop(last.removesuffix("_file"), None)
    table.pop(f"{last}_file", None)
    table[last] = text
    if text.startswith(("[", "{")):
        with suppress(ValueError):
            table[last] = json.loads(text)


def _as_spelled(key: str, table: Mapping[str, Any]) -> str:
    """A variable cannot spell a site's name exactly: `[sites.My-Blog]` is MY_BLOG there."""
    as_variable = str.maketrans("-.", "__")
    return next((name for name in table if name.lower().translate(as_variable) == key), key)


def _explain(details: ErrorDetails) -> str:
    steps = [step for step in details["loc"] if step != "[key]"]
    where = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps).lstrip(".")
    if details["type"] == "extra_forbidden":
        what = f"unknown setting; {_suggestion(steps)}"
    else:
        message = details["msg"].removeprefix("Value error, ").replace("Input should", "must")
        what = _PLAIN_WORDS.get(details["type"], message)
    return f"{where}: {what}" if where else what


def _suggestion(steps: Sequence[int | str]) -> str:
    section: type[Section] = Settings
    for step in steps[:-1]:
        if isinstance(step, str) and step in section.model_fields:
            section = _section_in(section.model_fields[step].annotation) or section
    key = str(steps[-1])
    homes = [name for name, other in _sections() if key in _keys(other)]
    if homes and not _nearest(key, _keys(section), 0.8):
        return f"it belongs {' or '.join(homes)}"
    return f"the nearest valid one is {_nearest(key, _keys(section), 0)}"


def _sections() -> Iterator[tuple[str, type[Section]]]:
    yield "at the top of the file, above every table", Settings
    for name, field in Settings.model_fields.items():
        if section := _section_in(field.annotation):
            yield f"in {name}", section


def _section_in(annotation: object) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _keys(section: type[Section]) -> list[str]:
    return [*section.model_fields, *(f"{name}_file" for name in section.secret_names())]


def _keys_in(table: str) -> list[str]:
    """The keys of a plain table such as `telegram`."""
    field = Settings.model_fields.get(table)
    return _keys(type(field.default)) if field and isinstance(field.default, Section) else []


def _nearest(key: str, known: Sequence[str], cutoff: float) -> str | None:
    return next(iter(get_close_matches(key.lower(), known, n=1, cutoff=cutoff)), None)
