import signal
import time

import pytest

from tests.helpers.history import assert_everything_once
from tests.stand import media
from tests.stand.exports import (
    History,
    bold,
    hashtag,
    lifelike_history,
    text_history,
    write_account,
)


@pytest.mark.slow
def test_an_import_killed_in_the_middle_and_run_again_has_everything_once(
    relay, channel, wordpress, proxy, postgres_url, tmp_path
):
    history = lifelike_history(30, channel.id)
    export = history.write(tmp_path / "export")
    relay.configure_mirror(sync_tags_from_hashtags=True)
    relay.command("migrate")
    create = proxy.on("POST", "/wp/v2/posts", skip=2).hold_reply()

    process = relay.start("import", export)
    create.wait_held()
    process.kill()
    create.release()
    proxy.wait_idle()
    assert 0 < len(wordpress.posts()) < 30
    relay.command("import", export)

    assert_everything_once(wordpress, history)
    assert min(post.date_gmt for post in wordpress.posts()) == "2023-03-01T11:00:00"

    relay.command("import", export, "--undo")
    assert wordpress.posts("publish") == []


@pytest.mark.quick
def test_a_trial_is_completed_by_later_exports_and_a_rerun_changes_nothing(
    relay, channel, wordpress, proxy, tmp_path
):
    relay.configure_mirror(chat="@the_channel", status_by_hashtag={"wip": "pending"})
    history = History(channel.id)
    history.post("Too early", date=1_500_000_000)
    history.album("The album", items=2, after=10**8)
    photo = history.photo("A photo")
    history.photo()
    text = history.post([bold("Unfinished #wip"), "\nFirst words"])
    history.post("Past the limit")
    old = history.write(tmp_path / "old", with_files=False, old=True)

    trial = relay.command(
        *("import", old / "result.json", "--status", "draft", "--limit", 3, "--since", "2020-01-01")
    )
    assert "taken as UTC" in trial.stdout
    assert "3 files left out of the export" in trial.stdout
    assert "1 message skipped: It has no text" in trial.stdout
    drafts = {post.title: post for post in wordpress.posts()}
    assert [post.status for post in drafts.values()] == ["draft"] * 3
    assert f"https://t.me/the_channel/{photo['id']}" in drafts["A photo"].content
    assert drafts["A photo"].date_gmt == "2020-09-13T16:26:40"

    history.edit(text, [bold("Unfinished #wip"), "\nSecond words"])
    relay.command("import", history.write(tmp_path / "new"))
    posts = {post.title: post for post in wordpress.posts()}
    assert len(wordpress.posts()) == 6
    assert all(posts[title].id == draft.id for title, draft in drafts.items())
    (unfinished,) = wordpress.posts("pending")
    assert "Second words" in unfinished.content
    assert len(wordpress.posts("publish")) == 5
    assert posts["A photo"].date_gmt == "2020-09-13T13:26:40"
    assert posts["The album"].content.count("<img") == 2
    assert not any("t.me" in post.content for post in posts.values())
    assert len(wordpress.media()) == 4

    proxy.clear_log()
    history.edit(photo)
    again = relay.command("import", history.write(tmp_path / "bare", with_files=False))
    assert "6 posts already mirrored" in again.stdout
    assert proxy.log == []


@pytest.mark.quick
def test_an_export_and_live_posts_overlap_in_either_order(
    relay, channel, telegram, wordpress, tmp_path
):
    begun_live = channel.album("Begun live", items=3, queue=False)
    seen_live = channel.post("<b>Seen <i>live</i></b>\nand <b>kept <i>nested</i></b>", queue=False)
    too_big = channel.video("A long film", file={"size": 21 * 2**20}, queue=False)
    imported = channel.post("Imported first", queue=False)
    imported_album = channel.album("Album imported first", items=3, queue=False)
    history = History(channel.id)
    for update in [*begun_live, seen_live, too_big, imported, *imported_album[:2]]:
        history.copy(update, telegram)
    relay.start()
    for update in (begun_live[1], seen_live, too_big):
        telegram.push(update)
    relay.settle()

    relay.command("import", history.write(tmp_path / "export"))
    for update in (imported, *imported_album, begun_live[0]):
        telegram.push(update)
    channel.edit(too_big, "A long film, edited")
    relay.settle()

    posts = {post.title: post.content for post in wordpress.posts()}
    assert len(wordpress.posts()) == len(wordpress.ever_public()) == 5
    assert posts["Begun live"].count("<img") == posts["Album imported first"].count("<img") == 3
    assert "<em>nested</em>" in posts["Seen live"]
    assert "<video" in posts["A long film, edited"]
    files = [file.data for file in wordpress.media()]
    assert len(files) == len(set(files))


@pytest.mark.quick
def test_an_import_brings_the_edits_of_a_gap_to_live_posts(
    relay, channel, telegram, wordpress, proxy, tmp_path
):
    relay.configure(worker={"media_group_wait_seconds": 0})
    relay.configure_mirror(exclude_hashtags=["ad"])
    album = channel.album("Album\nwith a tpyo", items=2, queue=False)
    texts = ("Now an ad", "Was an #ad", "Reacted to\n<b>and <i>nested</i></b>")
    updates = [*album, *(channel.post(text, queue=False) for text in texts)]
    relay.submit(updates)
    history = History(channel.id)
    caption, _, now_ad, was_ad, reacted = (history.copy(update, telegram) for update in updates)
    history.edit(caption, "Album\nwith no typo")
    history.edit(now_ad, [bold("Now an #ad")])
    history.edit(was_ad, "Was an ad")
    history.edit(reacted)
    export = history.write(tmp_path / "export", with_files=False)
    proxy.clear_log()

    result = relay.command("import", export)

    posts = {post.title: post for post in wordpress.posts("publish")}
    assert posts.keys() == {"Album", "Was an ad", "Reacted to"}
    assert "with no typo" in posts["Album"].content
    assert posts["Album"].content.count("<img") == 2
    assert "<em>nested</em>" in posts["Reacted to"].content
    assert proxy.requests("POST", "/wp/v2/media") == []
    assert "1 post already mirrored" in result.stdout
    assert "left out of the export" not in result.stdout
    assert "4 posts already mirrored" in relay.command("import", export).stdout


def test_an_import_waits_for_its_site_lets_live_posts_pass_and_survives_ctrl_c(
    relay, channel, wordpress, proxy, tmp_path
):
    relay.configure(sites={"blog": {"max_requests": 1}})
    history = History(channel.id)
    for number in range(4):
        history.video(f"Film {number}", id=1000 + number)
    export = history.write(tmp_path / "export")
    proxy.down()
    process = relay.start("import", export)
    process.wait_for_log("Waiting for site blog")
    upload = proxy.on("POST", "/wp/v2/media", skip=1).hold()
    proxy.up()
    upload.wait_held()

    relay.submit(channel.post("Live", queue=False))
    last_upload = proxy.on("POST", "/wp/v2/media").hold()
    upload.release()
    last_upload.wait_held()
    assert "Live" in [post.title for post in wordpress.posts("publish")]
    process.send_signal(signal.SIGINT)
    last_upload.release()
    assert process.wait() == 1
    assert "Site blog answers again" in process.log
    assert "Run the same command again" in process.log

    relay.command("import", export)
    assert len(wordpress.posts("publish")) == len(wordpress.posts()) == 5


@pytest.mark.quick
@pytest.mark.slow
def test_announcements_are_not_imported_and_imported_posts_are_not_announced(
    relay, channel, telegram, telegram_proxy, wordpress, tmp_path
):
    other = telegram.add_chat("another_channel")
    routes = [{"site": "blog", "messenger": "telegram", "chat": c.id} for c in (channel, other)]
    relay.configure(announce=routes)
    telegram_proxy.on(
        "POST", "/send.*", where=lambda sent: b"Unanswered" in sent.body, times=2
    ).drop_reply()
    for title in ("Answered", "Unanswered"):
        relay.command("announce", wordpress.create_post(title, "Words").id, code=None)
    relay.start()
    history = History(channel.id)
    for sent in channel.wait_for_messages(2):
        history.post(sent.text, id=sent.message_id)
    history.post("Posted a moment ago", id=500, date=int(time.time()))

    result = relay.command("import", history.write(tmp_path / "export"))
    wordpress.create_post("Written later", "Words")

    assert "2 messages skipped: It is an announcement" in result.stdout
    other.wait_for_messages(3)
    relay.settle()
    assert ["Written later" in sent.text for sent in other.received] == [False, False, True]
    assert len(wordpress.posts()) == 4


@pytest.mark.quick
def test_an_export_without_a_route_gets_the_lines_to_add(relay, wordpress, tmp_path):
    history = History(-1009876543210, "Old\nnews")
    history.album("Apart", items=2)
    export = write_account(tmp_path, History(5, "A friend", "personal_chat"), history)

    advice = relay.command("import", export, code=2).stderr
    assert "# Old news: public_channel, 2 messages" in advice
    with relay.config_path.open("a") as settings:
        settings.write("\n" + advice.partition("\n")[2])
    result = relay.command("import", export, "--no-albums")

    assert "Cannot learn the public name" in result.stderr
    assert [bool(post.featured_media) for post in wordpress.posts("publish")] == [True, True]


@pytest.mark.quick
def test_looking_first_changes_nothing(relay, channel, wordpress, proxy, tmp_path):
    relay.configure_mirror(sync_tags_from_hashtags=True, exclude_hashtags=["ad"])
    wordpress.create_tag("News")
    history = History(channel.id)
    history.album(["<script>alert(1)</script> ", hashtag("news"), " ", hashtag("fresh")], items=2)
    history.post(["Buy ", hashtag("ad")])
    history.service()
    history.unsupported()
    history.post("Broken", id=77, date_unixtime="yesterday")
    history.video("A film", too_big=True, date=1_700_000_000)
    history.document("A secret", file="../secret.pdf")
    (tmp_path / "secret.pdf").write_bytes(media.document())
    export = history.write(tmp_path / "export")

    result = relay.command("import", export, "--preview", tmp_path / "pages", code=1)

    for line in (
        *("3 posts to create", "1 album", "3 files, ", "1 new tag: fresh"),
        *("1 file left out of the export", "1 file outside the export's folder"),
        *("2 messages skipped: It is a service message", "1 message skipped: It has #ad"),
        "1 message skipped: Telegram Desktop could not export it",
    ):
        assert line in result.stdout
    assert "message 77 is skipped: its date_unixtime is wrong" in result.stderr
    pages = {page.name: page.read_text() for page in (tmp_path / "pages").glob("*.html")}
    assert len(pages) == 4
    assert all(name in pages["index.html"] for name in pages if name != "index.html")
    assert sum(page.count(f'src="{export.as_uri()}/') for page in pages.values()) == 4
    assert not any("<script" in page or "secret.pdf" in page for page in pages.values())
    assert proxy.writes() == []
    assert not (relay.folder / "pressrelay.db").exists()


@pytest.mark.quick
def test_a_refused_login_ends_the_import_with_its_cause(relay, channel, wordpress, tmp_path):
    export = text_history(2, channel.id).write(tmp_path / "export")
    relay.configure(sites={"blog": {"application_password": "not the right password"}})

    result = relay.command("import", export, code=1)

    assert "2 posts still waiting" in result.stderr
    assert "application password" in result.stderr
    assert wordpress.posts() == []
