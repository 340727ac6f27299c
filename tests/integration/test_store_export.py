"""Which messages end up in which publication, without a site."""

from contextlib import closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import delete

from shared.settings.root import Settings
from shared.store.mirror.claims import Selection
from shared.store.mirror.publications import pages_of_snapshots
from shared.store.mirror.tables import PublicationState
from shared.store.schema import migrate
from shared.store.tables import KeyValue
from shared.telegram.export.reader import open_export
from tests.stand.exports import CHAT_ID, START, History, hashtag
from worker.engine.relay import Relay
from worker.history.chats import routed_chats
from worker.history.imports import Importer, Options
from worker.history.zones import zone_named
from worker.ingest.updates import receive


def new_relay(database_url, **route):
    site = {"url": "http://127.0.0.1", "username": "u", "application_password": "not-used-here"}
    settings = {
        "database_url": database_url,
        "telegram": {"webhook_secret": "not-used-here"},
        "sites": {"blog": site, "news": site},
        "mirror": [{"chat": CHAT_ID, "site": "blog", **route}, {"chat": CHAT_ID, "site": "news"}],
    }
    return Relay(Settings.model_validate(settings))


@pytest.fixture
def store(database_url):
    relay = new_relay(database_url)
    with closing(relay.database):
        migrate(relay.database)
        yield relay


def take(relay, history, folder, *, old=False, **options):
    export = open_export(history.write(folder, old=old))
    importer = Importer(relay, Options(**options), pytest.fail, lambda: None)
    importer.take_export(export, routed_chats(relay, export, str))


def posts(relay, site="blog", states=tuple(PublicationState)):
    items = (
        item
        for page in pages_of_snapshots(relay.database, Selection(states=states))
        for item in page
    )
    return sorted([part.message_id for part in i.parts] for i in items if i.row.site == site)


def payloads(relay):
    items = (item for page in pages_of_snapshots(relay.database, Selection()) for item in page)
    return [part.payload for item in items if item.row.site == "blog" for part in item.parts]


def live_photo(relay, message_id, **fields):
    photo = [{"file_id": "f", "file_unique_id": f"u{message_id}"}]
    chat = {"id": CHAT_ID, "type": "channel"}
    receive(relay, {"message_id": message_id, "date": START, "chat": chat, "photo": photo} | fields)


def test_what_telegram_said_of_an_album_outranks_what_is_inferred(store, tmp_path):
    history = History()
    history.album(items=8)
    live_photo(store, 2, media_group_id="a")
    live_photo(store, 4)
    live_photo(store, 6, media_group_id="b")
    live_photo(store, 7, media_group_id="c")

    take(store, history, tmp_path)

    assert posts(store) == [[1, 2, 3], [4], [5, 6], [7, 8]]


def test_a_newer_export_finishes_an_album_and_a_repeated_message_counts_once(store, tmp_path):
    history = History()
    history.album("Cut short", items=2)
    take(store, history, tmp_path / "first")
    history.photo(after=1)
    history.post("Twice")
    history.messages += history.messages

    take(store, history, tmp_path / "second")

    assert posts(store) == posts(store, "news") == [[1, 2, 3], [4]]


def test_a_filtered_message_waits_for_an_import_whose_route_lets_it_pass(
    store, database_url, tmp_path
):
    history = History()
    history.album([hashtag("ad")], items=2)
    history.service()
    strict = new_relay(database_url, exclude_hashtags=["ad"])
    with closing(strict.database):
        take(strict, history, tmp_path)
    assert posts(store) == posts(store, states=[PublicationState.SKIPPED]) == [[1, 2]]

    take(store, history, tmp_path)

    assert posts(store) == posts(store, states=[PublicationState.PENDING]) == [[1, 2]]


def test_a_filtered_album_stays_filtered_when_its_parts_are_offered_one_by_one(
    store, database_url, tmp_path
):
    history = History()
    history.album([hashtag("ad")], items=3)
    strict = new_relay(database_url, exclude_hashtags=["ad"])
    with closing(strict.database):
        take(strict, history, tmp_path)
        take(strict, history, tmp_path, infer_albums=False)

    assert posts(store) == posts(store, states=[PublicationState.SKIPPED]) == [[1, 2, 3]]


@pytest.mark.parametrize("zone", ["Europe/Moscow", "+03:00", "forgotten"])
def test_an_old_export_keeps_its_zone_until_another_is_given(store, tmp_path, zone):
    history = History()
    dates = [int(history.post(text)["date_unixtime"]) for text in "abc"]
    given = zone_named("+03:00" if zone == "forgotten" else zone)
    take(store, history, tmp_path, old=True, zone=given, limit=1)
    if zone == "forgotten":
        # As the first release left it.
        with store.database.transaction() as session:
            session.execute(delete(KeyValue))
    history.edit(history.messages[0], "edited")

    take(store, history, tmp_path, old=True, since=datetime.fromisoformat("2023-03-01T13:00"))
    assert [payload["date"] for payload in payloads(store)] == dates

    take(store, history, tmp_path, old=True, zone=UTC, limit=2)
    take(store, history, tmp_path, old=True)
    assert [p["date"] for p in payloads(store)] == [d + 3 * 3600 for d in dates[:2]] + dates[2:]

    take(store, history, tmp_path)
    history.edit(history.messages[0], "edited again")
    take(store, history, tmp_path, old=True, zone=UTC)
    assert [payload["date"] for payload in payloads(store)] == dates
    assert payloads(store)[0]["text"] == "edited again"


@pytest.mark.parametrize("old", [False, True], ids=["exact dates", "dates without a zone"])
def test_the_latest_words_win_whether_they_came_live_or_in_an_export(store, tmp_path, old):
    def live(caption, seconds):
        live_photo(store, 1, caption=caption, edit_date=START + seconds)
        return payloads(store)[0]["caption"]

    def exported(caption):
        history.edit(message, caption)
        take(store, history, tmp_path, old=old)
        return payloads(store)[0]["caption"]

    history = History()
    message = history.photo("first", date=START)
    live("live at 70", 70)

    assert exported("exported at 60") == "live at 70"
    assert exported("exported at 120") == "exported at 120"
    assert live("live at 100", 100) == live("live at 110", 110) == "exported at 120"
    assert live("live at 120", 120) == "live at 120"
    assert exported("exported at 180") == "exported at 180"
    assert live("live at 181", 181) == "live at 181"
    assert payloads(store)[0]["date"] == START
