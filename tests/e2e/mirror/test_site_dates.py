from datetime import UTC, datetime

from tests.stand.exports import History


def test_dated_titles_are_in_the_sites_zone(relay, channel, wordpress, proxy, tmp_path):
    def set_zone(name):
        wordpress.php("update_option('timezone_string', $name);", name=name)

    def titles():
        return [post.title for post in wordpress.posts("publish")]

    set_zone("Europe/Moscow")
    night = datetime(2025, 12, 28, 22, tzinfo=UTC)
    photo = channel.photo(date=night, queue=False)
    history = History(channel.id)
    history.photo(date=int(night.timestamp()))
    title = "Photo, 29 December 2025"

    relay.submit(channel.post("Words", queue=False))
    assert proxy.requests("GET", "/") == []

    assert title in relay.submit(photo, "--dry-run").stdout
    relay.command("import", history.write(tmp_path / "export"), "--preview", tmp_path / "pages")
    assert title in (tmp_path / "pages/index.html").read_text()

    proxy.on("GET", "/").answer(503, "Away")
    relay.submit(photo, code=1)
    assert titles() == ["Words"]
    relay.start()
    relay.settle()
    relay.stop()
    assert titles() == ["Words", title]

    set_zone("America/New_York")
    relay.command("rerender")
    assert titles() == ["Words", "Photo, 28 December 2025"]
