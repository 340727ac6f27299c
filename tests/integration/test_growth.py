"""Costs that must not grow with the work that waits, or with the number of clients.

They are counted, never timed.
"""

import json
from contextlib import closing
from functools import partial

import pytest
from sqlalchemy import Engine, event, select, text, update

from shared.settings.load import check_settings
from shared.store.inbox.tables import ChatName
from shared.store.mirror.claims import ALBUMS, EVERYTHING, claim_due, sites_with_work
from shared.store.mirror.tables import FULL_LOAD
from shared.store.schema import migrate
from shared.store.site_records import names_of_site, note_first_home
from shared.store.sites import Site
from shared.store.tables import RouteState
from tests.helpers.due_rows import add_deliveries, add_publications
from worker.cli.common import print_json_list
from worker.engine.relay import Relay
from worker.engine.site_names import follow_names
from worker.ingest.updates import ReceivedBy, receive, receive_new
from worker.mirror import dispatch
from worker.outbox import dispatch as outbox

SITE = {"username": "editor", "application_password": "aaaa bbbb cccc dddd eeee ffff"}


@pytest.fixture
def idle(database_url, tmp_path):
    settings = {
        "database_url": database_url,
        "telegram": {"token": f"123456:{'a' * 35}", "api_url": "http://127.0.0.1:9"},
        "sites": {name: SITE | {"url": f"http://127.0.0.1:9/{name}"} for name in "abc"},
        "mirror": [{"chat": chat, "site": site} for site in "abc" for chat in (-1001, -1002)],
        "announce": [{"site": "a", "messenger": "telegram", "chat": -1003}],
        "crosspost": [{"from_chat": -1001, "messenger": "telegram", "chat": -1004}],
    }
    relay = Relay(check_settings(settings, folder=tmp_path, source="the test"))
    with closing(relay.database):
        migrate(relay.database)
        yield relay


def pause(relay, route):
    with relay.database.transaction() as session:
        session.add(RouteState(key=route.key, paused=True))


def cost_of(relay, work):
    """SQLite's steps, or the rows that PostgreSQL reads."""
    costs = []

    def rows_read(plan):
        own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
        return own + sum(map(rows_read, plan.get("Plans", ())))

    def count(connection, cursor, statement, values, *_):
        if relay.database.is_sqlite:
            cursor.connection.set_progress_handler(lambda: costs.append(1), 1)
        elif statement.startswith(("SELECT", "WITH")):
            cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", values)
            costs.append(rows_read(cursor.fetchone()[0][0]["Plan"]))

    event.listen(relay.database.engine, "before_cursor_execute", count)
    work()
    event.remove(relay.database.engine, "before_cursor_execute", count)
    relay.database.close()
    return sum(costs)


def sweep(relay):
    """Gives whom it wakes, and its cost."""
    woken, tasks = set(), (dispatch.sweep, dispatch.flush_albums, outbox.sweep)
    relay.enqueue = lambda _task, key: woken.add(key)
    dispatch.sweep(relay)
    woken.clear()
    return woken, cost_of(relay, lambda: [task(relay) for task in tasks])


def with_clients(relay, count, folder):
    """Each has a site, and a channel that is given by its name."""
    settings = {
        "database_url": relay.settings.database_url.get_secret_value(),
        "telegram": {"token": f"123456:{'a' * 35}", "api_url": "http://127.0.0.1:9"},
        "sites": {f"s{n}": SITE | {"url": f"http://127.0.0.1:9/s{n}"} for n in range(count)},
        "mirror": [{"chat": f"@channel_{n}", "site": f"s{n}"} for n in range(count)],
    }
    relay.use(check_settings(settings, folder=folder, source="the test"))
    follow_names(relay)
    with relay.database.transaction() as session:
        for number in range(count):
            session.merge(ChatName(name=f"@channel_{number}", chat_id=-1000 - number))
            session.merge(RouteState(key=relay.settings.mirror[number].key))
        session.flush()
        if not relay.database.is_sqlite:
            # As autovacuum would.
            session.execute(text("ANALYZE"))


def test_a_post_reads_no_more_among_more_clients(idle, tmp_path):
    def take(message_id):
        chat = {"id": -1001, "type": "channel", "username": "channel_1"}
        post = {"message_id": message_id, "date": 1, "chat": chat, "text": "Words"}
        assert receive_new(idle, [{"channel_post": post}], ReceivedBy(None)) == {0}
        assert receive(idle, {"edited_channel_post": post | {"edit_date": 2, "text": "New"}})
        assert claim_due(idle.database, idle.settings, "s1")
        with idle.database.reading() as session:
            assert names_of_site(session, idle.settings, "s1") == ["s1"]

    costs = []
    for count in (400, 1200):
        with_clients(idle, count, tmp_path)
        costs.append(cost_of(idle, partial(take, count)))

    assert costs[1] <= 1.3 * costs[0]


def test_a_start_among_many_clients_follows_a_respelt_route_in_a_few_queries(idle, tmp_path):
    with_clients(idle, 200, tmp_path)
    route = idle.settings.mirror[7]
    with idle.database.transaction() as session:
        session.add(RouteState(key=f"mirror:{route.site}:-1007", paused=True))
    statements = []
    event.listen(idle.database.engine, "before_cursor_execute", lambda *_: statements.append(1))

    dispatch.sweep(idle)

    assert len(statements) < 50
    with idle.database.reading() as session:
        assert session.scalars(select(RouteState.key).filter_by(paused=True)).all() == [route.key]


@pytest.mark.parametrize("has_digests", [True, False])
def test_a_sites_other_name_is_found_by_its_home_also_in_a_row_from_before_the_digests(
    idle, has_digests
):
    follow_names(idle)
    note_first_home(idle.database, "c", "HTTP://127.0.0.1:9/a/")
    with idle.database.transaction() as session:
        if not has_digests:
            session.execute(update(Site).values(url_digest=None, home_digest=None))
        found = [names_of_site(session, idle.settings, name) for name in "abc"]

    assert found == [["a", "c"], ["b"], ["a", "c"]]


def test_a_sweep_reads_no_more_when_more_is_due(idle):
    paused, due, *_, later = idle.settings.mirror
    pause(idle, paused)
    costs = []
    for numbers in (range(300), range(300, 1500)):
        add_publications(idle.database, paused, numbers)
        add_publications(idle.database, due, numbers)
        add_publications(idle.database, later, numbers, due_at=2e10)
        for route in idle.settings.outgoing:
            add_deliveries(idle.database, route, numbers)
        woken, cost = sweep(idle)
        assert woken == {"a", *idle.settings.outgoing_by_channel}
        costs.append(cost)

    assert costs[1] <= 1.3 * costs[0]


def test_a_sweep_finds_each_site_behind_the_routes_that_have_nothing_to_do(idle):
    a1, a2, b1, b2, c1, c2 = idle.settings.mirror
    assert sites_with_work(idle.database) == []
    pause(idle, a1)
    add_publications(idle.database, a1, [1])
    add_publications(idle.database, a2, [1], lease_until=2e10)
    add_publications(idle.database, b1, [1], due_at=2e10)
    add_publications(idle.database, b2, [1], is_album=True)
    add_publications(idle.database, c1, [1], state="held")
    add_publications(idle.database, c2, [1], route="")

    assert sorted(sites_with_work(idle.database)) == ["b", "c"]
    assert sites_with_work(idle.database, ALBUMS) == ["b"]


@pytest.mark.parametrize("heavy", [{"weight": FULL_LOAD}, {"failures": 2}])
def test_old_posts_that_must_go_alone_take_turns_with_full_batches(idle, heavy, monkeypatch):
    route = idle.settings.mirror[0]
    add_publications(idle.database, route, range(30), due_at=1, is_backlog=False, **heavy)
    add_publications(idle.database, route, range(30, 130), due_at=2, is_backlog=False)

    monkeypatch.setattr(dispatch, "publish", lambda _relay, batch: batch)

    claims = [dispatch.claim_site(idle, "a", EVERYTHING).run() for _ in range(4)]

    taken = [[item.row.id for item in claim.items] for claim in claims]
    assert [(len(ids), min(ids) > 30) for ids in taken] == [(25, True), (1, False)] * 2


@pytest.mark.parametrize("count", [0, 1, 200, 401])
def test_a_list_is_printed_as_it_is_read(capsys, count):
    values, printed = [{"id": n, "warnings": ["a\nb"]} for n in range(count)], []

    def read():
        for value in values:
            printed.append(capsys.readouterr().out)
            yield value

    print_json_list(read())

    assert any(printed) == (count > 200)
    assert "".join(printed) + capsys.readouterr().out == json.dumps(values, indent=2) + "\n"


@pytest.mark.quick
def test_a_page_of_new_posts_shares_commits_and_keeps_its_order(relay, channel, wordpress):
    for number in range(20):
        channel.post(f"Post {number}")
        if number == 9:
            channel.album("An album", items=2)
    commits = []

    def note(connection, _cursor, statement, *_):
        if statement.startswith("INSERT INTO parts "):
            commits.append(connection.get_transaction())

    event.listen(Engine, "before_cursor_execute", note)
    try:
        relay.start()
        relay.settle()
    finally:
        event.remove(Engine, "before_cursor_execute", note)

    titles = [f"Post {number}" for number in range(20)]
    assert [item["title"] for item in relay.list()] == [*titles[:10], "An album", *titles[10:]]
    assert len(wordpress.ever_public()) == 21
    # With `--real`, they are another process's.
    assert len(set(commits)) <= 3
