"""What the released version stored, running it as it was, opens whole and goes on working."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.announcing import route_to, titles
from tests.e2e.mirror.looking import by_title

FORMAT_1 = "a94f86b4040f2681c623e2bfad672bc16f196ebd"
NOTE = "\n\n<!-- wp:paragraph -->\n<p>An editor's note</p>\n<!-- /wp:paragraph -->"


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Its executable, taken from the repository's history."""
    folder = tmp_path_factory.mktemp("released")
    archive = ["git", "archive", FORMAT_1, "shared", "worker", "alembic", "deploy"]
    files = subprocess.check_output(archive, cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
    executable = folder / "pressrelay"
    executable.write_text(f"#!{sys.executable}\nfrom worker.cli.main import main\nmain()\n")
    executable.chmod(0o755)
    return executable


def test_a_released_database_opens_whole(
    relay, released, database_url, telegram, channel, wordpress
):
    news = telegram.add_chat("the_news")
    relay.configure(announce=[route_to(news)], worker={"media_group_wait_seconds": 0})
    # The released version hid this word in its files' addresses too.
    relay.configure(http={"console_password": "uploads"})
    relay.configure_mirror(chat="@the_channel", exclude_hashtags=["ad"], cover="body")
    edited = channel.post("Edited\nThey sial daily.", queue=False)
    untouched = channel.post("Untouched\nOld words", queue=False)
    photo = channel.photo("Photo\nAt dawn", queue=False)
    current, relay.executable = relay.executable, released
    relay.command("migrate")
    relay.submit([edited, untouched, photo, channel.post("An #ad", queue=False)])
    relay.submit(channel.edit(photo, "Photo\nAt dusk", queue=False))
    posts = by_title(wordpress)
    relay.command("announce", posts["Untouched"].id)
    before = [(item["id"], item["state"], item["title"]) for item in relay.list()]
    wordpress.update_post(posts["Edited"].id, content=posts["Edited"].content + NOTE)
    assert "hidden" in posts["Photo"].content

    relay.executable = current
    relay.command("migrate")

    assert [(item["id"], item["state"], item["title"]) for item in relay.list()] == before
    channel.edit(edited, "Edited again\nThey sail daily.")
    channel.edit(untouched, "Untouched\nNew words")
    relay.start()
    relay.settle()
    wordpress.create_post("An article")
    news.wait_for_messages(2)

    after = by_title(wordpress)
    assert after["Edited again"].content == posts["Edited"].content.replace("sial", "sail") + NOTE
    assert "New words" in after["Untouched"].content
    (file,) = wordpress.media()
    assert f'src="{file.url}"' in after["Photo"].content
    assert len(wordpress.ever_public()) == 4
    assert titles(news) == ["Untouched", "An article"]
    assert [item["warnings"] for item in relay.list() if item["warnings"]] == []
