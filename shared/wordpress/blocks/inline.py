"""Writes text as HTML in which WordPress finds nothing to run."""

import html
import re
from collections.abc import Mapping

from shared.core.templates import render_template
from shared.document.text import Text
from shared.document.text_rules import without_controls
from shared.wordpress.blocks.typography import split_altered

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
# Both editors turn references back into characters when they save. They keep an element that has
# a class, and in an attribute a word joiner, either of which parts the bracket from the name.
_SHORTCODE_START = re.compile(r"&#091;(?=[^\W\d])")
_LONE_ADDRESS = re.compile(r"(?im)^([^\S\n]*https?)(&#058;)(?=//\S*[^\S\n]*$)")
_TYPED = '<span class="typed">{}</span>'
# WordPress's typography passes over few elements, and of those themes style this one least.
_AS_TYPED = '<tt class="typed" style="font:inherit">{}</tt>'
# Unicode's noncharacters, which `without_controls` keeps out of users' text.
_PLACEHOLDERS = dict(zip(_ACTIVE, "\ufdd0\ufdd1\ufdd2", strict=True))
_TAG_OR_SHORTCODE = re.compile(r"(<[^<>]*>)|\ufdd0(?=[^\W\d])")


def escape(string: str) -> str:
    """For a title or an excerpt, which can hold no element."""
    return "".join(
        _as_references(piece) if is_altered else _inert(piece)
        for is_altered, piece in split_altered(without_controls(string))
    )


def escape_in_body(string: str, *, is_link: bool = False, is_code: bool = False) -> str:
    """Stays inert, and as typed, after an editor has saved the post."""
    string = without_controls(string)
    pieces = [(False, string)] if is_code else split_altered(string)
    escaped = "".join(
        _AS_TYPED.format(_inert(piece)) if is_altered else _inert(piece)
        for is_altered, piece in pieces
    )
    escaped = _SHORTCODE_START.sub(_TYPED.format(r"\g<0>"), escaped)
    return escaped if is_link else _LONE_ADDRESS.sub(r"\1" + _TYPED.format(r"\2"), escaped)


def _inert(string: str) -> str:
    escaped = html.escape(string, quote=False)
    for active, reference in _ACTIVE.items():
        escaped = escaped.replace(active, reference)
    return escaped


def _as_references(string: str) -> str:
    return "".join(f"&#{ord(char):03};" for char in string)


def element(tag: str, inner: str | None, attributes: Mapping[str, object] | None = None) -> str:
    """An attribute that is None or False is left out. With no `inner`, the element is void."""
    written = "".join(
        f" {name}" if value is True else f' {name}="{_escape_attribute(name, str(value))}"'
        for name, value in (attributes or {}).items()
        if value is not None and value is not False
    )
    return f"<{tag}{written} />" if inner is None else f"<{tag}{written}>{inner}</{tag}>"


def _escape_attribute(name: str, value: str) -> str:
    if name == "alt":
        # The block editor saves it unescaped, and WordPress then destroys an Author's image.
        value = value.replace("<", "＜")
    escaped = _inert(without_controls(value)).replace("&#058;//", "://").replace('"', "&quot;")
    return _SHORTCODE_START.sub("%5B" if name == "href" else "\\g<0>\u2060", escaped)


def write_text(text: Text) -> str:
    return "".join(
        element("a", _styled(run), {"href": href}) if href and not run.is_blank else _styled(run)
        for href, run in text.runs(lambda form: form.href)
    )


def _styled(text: Text) -> str:
    present = {style for form in text.distinct_formats() for style in form.styles}
    return _nested(text, [style for style in _TAGS if style in present])


def _nested(text: Text, styles: list[str]) -> str:
    if not styles:
        is_link = any(form.href for form in text.formats[:1])
        is_code = any(form.is_code for form in text.formats[:1])
        return "".join(
            element("span", "", {"id": anchor})
            if anchor
            else escape_in_body(run.string, is_link=is_link, is_code=is_code)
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
    filled = _TAG_OR_SHORTCODE.sub(_parted, filled)
    for active, placeholder in _PLACEHOLDERS.items():
        filled = filled.replace(placeholder, _ACTIVE[active])
    return filled


def _parted(found: re.Match[str]) -> str:
    if found[1]:
        return found[0].replace("\ufdd0", "\ufdd0\u2060")
    return _TYPED.format(found[0])
