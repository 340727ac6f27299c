"""Writes text as HTML in which WordPress finds nothing to run."""

import html
import re
from collections.abc import Mapping

from shared.templates import render_template
from worker.mirror.rendering.rewriting import without_controls
from worker.mirror.rendering.text import Text

# The editor does not escape a typed "&amp;" in an attribute again, then calls the block invalid.
TYPED_REFERENCE = re.compile(r"&(#?\w+);")

# Outermost first.
_TAGS = {
    "bold": "strong",
    "italic": "em",
    "underline": "u",
    "strikethrough": "s",
    "marked": "mark",
    "subscript": "sub",
    "superscript": "sup",
    "code": "code",
}
# Brackets start shortcodes, and an address alone on its line becomes an embed. The references have
# three digits because WordPress stores them so for an Author.
_ACTIVE = {"[": "&#091;", "]": "&#093;", "://": "&#058;//"}
# Unicode's noncharacters, which `without_controls` keeps out of users' text.
_PLACEHOLDERS = dict(zip(_ACTIVE, "\ufdd0\ufdd1\ufdd2", strict=True))


def escape(string: str) -> str:
    escaped = html.escape(without_controls(string), quote=False)
    for active, reference in _ACTIVE.items():
        escaped = escaped.replace(active, reference)
    return escaped


def element(tag: str, inner: str | None, attributes: Mapping[str, object] | None = None) -> str:
    """An attribute that is None or False is left out. With no `inner`, the element is void."""
    written = "".join(
        f" {name}" if value is True else f' {name}="{_escape_attribute(str(value))}"'
        for name, value in (attributes or {}).items()
        if value is not None and value is not False
    )
    return f"<{tag}{written} />" if inner is None else f"<{tag}{written}>{inner}</{tag}>"


def _escape_attribute(value: str) -> str:
    return escape(value).replace("&#058;//", "://").replace('"', "&quot;")


def write_text(text: Text) -> str:
    return "".join(
        element("a", _styled(run), {"href": href}) if href and not run.is_blank else _styled(run)
        for href, run in text.runs(lambda form: form.href)
    )


def _styled(text: Text) -> str:
    present = {style for form in set(text.formats) for style in form.styles}
    return _nested(text, [style for style in _TAGS if style in present])


def _nested(text: Text, styles: list[str]) -> str:
    if not styles:
        return "".join(
            element("span", "", {"id": anchor}) if anchor else escape(run.string)
            for anchor, run in text.runs(lambda form: form.anchor)
        ).replace("\n", "<br>")
    style, *inner = styles
    return "".join(
        element(_TAGS[style], _nested(run, inner)) if is_styled else _nested(run, inner)
        for is_styled, run in text.runs(lambda form: style in form.styles)
    )


def render_html_template(source: str, values: Mapping[str, object]) -> str:
    """The template's own shortcodes run, and those in the author's words do not."""

    def disarm(value: object) -> object:
        if isinstance(value, list):
            return list(map(disarm, value))
        if isinstance(value, str):
            value = without_controls(value)
            for active, placeholder in _PLACEHOLDERS.items():
                value = value.replace(active, placeholder)
        return value

    disarmed = {name: value if name == "url" else disarm(value) for name, value in values.items()}
    filled = render_template(source, disarmed, html=True)
    for active, placeholder in _PLACEHOLDERS.items():
        filled = filled.replace(placeholder, _ACTIVE[active])
    return filled
