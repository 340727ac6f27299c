"""A worker that has more to do than it can, on many sites at once."""

from contextlib import ExitStack, closing, contextmanager

import pytest

from shared.settings.load import check_settings
from shared.store.mirror.claims import sites_with_work
from shared.store.schema import migrate
from tests.helpers.due_rows import add_publications
from worker.engine.relay import Relay
from worker.mirror import dispatch

SITES = [f"site{number:02}" for number in range(50)]
LOGIN = {"username": "editor", "application_password": "the-application-password"}


@pytest.fixture
def queued():
    return []


@pytest.fixture
def behind(clock, queued, tmp_path):
    """A relay with a post due on each site."""
    settings = {
        "database_url": f"sqlite:///{tmp_path}/pressrelay.db",
        "telegram": {"token": f"123456:{'a' * 35}", "api_url": "http://127.0.0.1:9"},
        "sites": {name: LOGIN | {"url": f"http://127.0.0.1:9/{name}"} for name in SITES},
        "mirror": [{"chat": -1001, "site": name} for name in SITES],
    }
    relay = Relay(check_settings(settings, folder=tmp_path, source="the test"))
    relay.enqueue = lambda _task, site: queued.append(site)
    with closing(relay.database):
        migrate(relay.database)
        for number, route in enumerate(relay.settings.mirror):
            add_publications(relay.database, route, [number], due_at=1, is_backlog=False)
        yield relay


@contextmanager
def at_work(relay, threads, *, in_lanes=True, at_database=True):
    with ExitStack() as stack:
        for number in range(threads):
            if in_lanes:
                stack.enter_context(relay.lanes.thread_for(number))
            if at_database:
                stack.enter_context(relay.database.reading())
        yield


def test_sweeps_queue_nothing_for_a_busy_worker_and_then_each_site_once(behind, queued, clock):
    with at_work(behind, 12):
        for _ in range(3):
            dispatch.sweep(behind)
            clock.sleep(5)
        assert queued == []

    clock.sleep(5)
    assert sorted(queued) == SITES


@pytest.mark.parametrize(
    "others", [{"at_database": False}, {"in_lanes": False}], ids=["hosts that hang", "webhooks"]
)
def test_threads_of_another_kind_hold_nothing_back(behind, queued, clock, others):
    with at_work(behind, 40, **others):
        dispatch.sweep(behind)
        clock.sleep(5)

        assert sorted(queued) == SITES


def test_a_sweep_fills_the_queue_as_fast_as_it_empties(behind, queued, clock, monkeypatch):
    monkeypatch.setattr(dispatch, "claim_site", lambda *_: None)
    dispatch.sweep(behind)
    clock.sleep(0.1)
    assert len(queued) == 12

    for site in queued[:5]:
        dispatch.publish_next(behind, site)
    clock.sleep(0.1)
    assert len(queued) == 12 + 5


def test_a_new_post_passes_the_waitlist_of_a_busy_worker(behind, queued, monkeypatch):
    published = []
    monkeypatch.setattr(dispatch, "publish", lambda _relay, batch: published.append(batch.site))
    with at_work(behind, 12):
        dispatch.sweep(behind)
        dispatch.publish_next(behind, SITES[-1])

        assert (published, queued) == ([SITES[-1]], [])


def test_a_task_that_finds_a_worker_full_claims_nothing_and_comes_again(behind, queued, clock):
    with at_work(behind, 20):
        dispatch.publish_next(behind, SITES[0])
    assert SITES[0] in sites_with_work(behind.database)

    clock.sleep(1)
    assert queued == [SITES[0]]
