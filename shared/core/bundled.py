"""Finds the files that ship with the package but live outside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def bundled(path: str) -> Path:
    """`path` is relative to the repository. A wheel carries its copy under shared/_data."""
    installed = _PACKAGE / "_data" / path
    return installed if installed.exists() else _PACKAGE.parent / path
