"""The manual names every setting and command, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer.main

from shared.settings.announce import AnnounceRoute
from shared.settings.load import _sections
from worker.cli.main import cli

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]
COMMANDS = typer.main.get_command(cli).commands


def parts_of(page):
    """The page's text by heading."""
    pieces = re.split(r"^#+ (.*)$", page.read_text("utf-8"), flags=re.MULTILINE)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def first_cells(text):
    """What stands in backticks in the first column of the tables."""
    return re.findall(r"`([^`]+)`", " ".join(re.findall(r"^\| (.*?) \|", text, re.MULTILINE)))


@pytest.mark.parametrize(("place", "section"), list(_sections()))
def test_the_settings_reference_has_exactly_the_settings(place, section):
    parts = parts_of(ROOT / "docs/settings.md")
    tables = {place.removeprefix("in ") for place, _ in _sections()}
    if section is AnnounceRoute:
        text = parts_of(ROOT / "docs/announcing.md")["Route settings"]
    elif place.startswith("in "):
        text = next(text for title, text in parts.items() if f"[{place[3:]}" in title)
    else:
        text = parts["Top of the file"] + "".join(f"| `{table}` |\n" for table in tables)

    documented = {name for name in first_cells(text) if " " not in name}
    assert documented == set(section.model_fields)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_command_reference_has_exactly_the_options(name):
    forms = first_cells((ROOT / "docs/commands.md").read_text("utf-8"))
    usage = " ".join(form for form in forms if form.split()[0] == name)
    assert usage
    if name == "init":
        usage = " ".join(first_cells(parts_of(ROOT / "docs/setup.md")["Without a terminal"]))

    options = {o for p in COMMANDS[name].params for o in (*p.opts, *p.secondary_opts) if "--" in o}
    assert set(re.findall(r"--[a-z-]+", usage)) | {"--config"} == options


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_within_the_manual_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text("utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            anchors = [
                re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in parts_of(target)
            ]
            assert anchor in anchors, f"{path}#{anchor}"
