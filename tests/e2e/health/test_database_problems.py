"""One bad update, a broken schema and a full disk."""

import resource

from sqlalchemy import text

from shared.store.schema import migrate
from tests.helpers.database import database_of
from tests.stand.waiting import wait_until

# Each makes the database itself fail on message 666, with what its driver calls operational.
SQLITE_TRAP = [
    "CREATE TRIGGER trap BEFORE INSERT ON parts WHEN NEW.message_id = 666 "
    "BEGIN SELECT abs(-9223372036854775807 - NEW.message_id / 666); END"
]
POSTGRESQL_TRAP = [
    "CREATE FUNCTION trap() RETURNS trigger LANGUAGE plpgsql "
    "AS $$ BEGIN RAISE program_limit_exceeded; END $$",
    "CREATE TRIGGER trap BEFORE INSERT ON parts FOR EACH ROW WHEN (NEW.message_id = 666) "
    "EXECUTE FUNCTION trap()",
]


def health(relay):
    return relay.http.get(f"{relay.url}/healthz").status_code


def test_one_updates_sql_error_is_failed_and_a_broken_schema_is_an_outage(
    relay, channel, wordpress, database_url
):
    def execute(*statements):
        with database_of(relay) as database:
            migrate(database)
            with database.transaction() as session:
                for statement in statements:
                    session.execute(text(statement))

    execute(*(SQLITE_TRAP if database_url.startswith("sqlite") else POSTGRESQL_TRAP))
    relay.use_webhook()
    relay.start()
    bad, good = (channel.post(title, queue=False) for title in ("Bad", "Good"))
    bad["channel_post"]["message_id"] = 666

    assert relay.webhook(bad).status_code == 200
    assert relay.settle()["publications"] == {"failed": 1}
    assert health(relay) == 200

    execute("ALTER TABLE parts RENAME TO lost")
    assert relay.webhook(good).status_code == 503
    assert health(relay) == 503
    execute("ALTER TABLE lost RENAME TO parts")
    assert relay.webhook(good).status_code == 200
    assert [post.title for post in wordpress.wait_for_posts(1)] == ["Good"]


def test_a_full_disk_fails_the_health_check_and_is_told_once(relay, telegram, channel, wordpress):
    owner = telegram.add_chat(type="private", title="Owner")
    relay.configure(
        telegram={"alert_chat": owner.id},
        worker={"sweep_seconds": 0.05, "publication_lease_seconds": 1},
    )
    process = relay.start()
    process.wait_for_log("worker.ready")

    # The kernel now refuses to let SQLite's log grow. Any user may set this on their own process.
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    size = (relay.folder / "pressrelay.db-wal").stat().st_size
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, before[1]))
    update = channel.post("While it is full")

    (alert,) = owner.wait_for_messages(1)
    assert alert.text.startswith("⚠️ The database cannot be used\n\nWhy: cannot use")
    assert health(relay) == 503
    assert not telegram.is_confirmed(update)
    failures = process.log.count("task=watch.look")
    wait_until(lambda: process.log.count("task=watch.look") > failures + 2, "further looks")

    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)
    assert [m.text for m in owner.wait_for_messages(2)[1:]] == ["✅ The database works again."]
    assert health(relay) == 200
    assert [post.title for post in wordpress.wait_for_posts(1)] == ["While it is full"]
