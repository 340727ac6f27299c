"""A destination is added by one folder and one line."""

import shutil
from pathlib import Path

from tests.toy.server import Pager

ROOT = Path(__file__).parents[3]
LINE = '    "pager": "shared.destinations.pager.destination:PagerDestination",\n'


def test_a_folder_and_a_line_give_settings_checks_sends_and_lists(make_relay, wordpress, tmp_path):
    for folder in ("shared", "alembic"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copytree(ROOT / "tests/toy/pager", tmp_path / "shared/destinations/pager")
    registry = tmp_path / "shared/destinations/registry.py"
    registry.write_text(registry.read_text().replace("_CLASSES = {\n", f"_CLASSES = {{\n{LINE}"))
    post = wordpress.create_post("Title", excerpt="One. Two.")

    with Pager() as pager:
        relay = make_relay(
            {
                "pager": {"accounts": {"night": pager.settings()}},
                "sites": {"blog": wordpress.settings(None)},
                "announce": [
                    {"site": "blog", "messenger": "pager", "account": "night", "chat": "lobby"}
                ],
            }
        )

        def run(*words):
            return relay.command(*words, env={"PYTHONPATH": str(tmp_path)})

        for _ in range(2):
            run("announce", post.id)
        assert "it can page lobby" in run("doctor").output
        [item] = run("list", "--json").json

    assert [page.text for page in pager.room.visible] == ["Title", "One.", "Two."]
    assert (item["state"], item["message_id"]) == ("sent", "page-0")
