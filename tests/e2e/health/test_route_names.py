"""Every command names routes in the same way."""

import pytest

pytestmark = pytest.mark.quick

MIRROR, TO_MAX, TO_NEWS = "mirror:blog:-1", "announce:blog:max:-7", "announce:blog:telegram:@news"
OTHER_TO_MAX = "announce:other:max:-7"


@pytest.fixture
def relay(relay):
    announced = [key.split(":")[1:] for key in (TO_MAX, TO_NEWS, OTHER_TO_MAX)]
    relay.configure(
        max={"token": "the-max-token"},
        sites={"other": relay.settings["sites"]["blog"]},
        mirror=[{"site": "blog", "chat": -1}],
        announce=[dict(zip(("site", "messenger", "chat"), r, strict=True)) for r in announced],
    )
    return relay


def test_routes_add_up_and_the_option_narrows_them(relay):
    for words, matched in {
        "mirror max": [MIRROR, TO_MAX, OTHER_TO_MAX],
        "--route blog --route max": [TO_MAX],
        "max:-7": [TO_MAX, OTHER_TO_MAX],
        "--route MAX:-7": [TO_MAX, OTHER_TO_MAX],
        "-1 @News --route blog": [MIRROR, TO_NEWS],
    }.items():
        for command in ("pause", "resume"):
            told = relay.command(command, *words.split()).stdout
            assert told.splitlines() == [f"{key} is {command}d" for key in matched]

    told = relay.command("resolve", "--held", "--drop", "--route", "other").stderr
    assert told == f"--route matches {OTHER_TO_MAX}\n"


def test_a_name_that_matches_nothing_changes_nothing(relay):
    for words, named in {"blog mxa": "mxa", "mirror --route max": "mirror and max"}.items():
        assert f"no route fits {named};" in relay.command("pause", *words.split(), code=2).stderr
    assert not any("paused" in problem for problem in relay.status()["problems"])
