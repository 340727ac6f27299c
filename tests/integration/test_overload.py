"""A worker that has more to do than it can, on many sites at once."""

from contextlib import ExitStack, closing, contextmanager, nullcontext

import psycopg
import pytest
from sqlalchemy import update

from shared.settings.load import check_settings
from shared.store.mirror.claims import EVERYTHING, sites_with_work
from shared.store.mirror.tables import Publication
from shared.store.schema import migrate
from tests.helpers.due_rows import add_publications
from tests.memory.scheduler import scheduler
from tests.memory.threads import Event, Thread
from worker.engine.relay import Relay
from worker.engine.runner import Claimed, run_next
from worker.mirror import dispatch

SITES = [f"site{number:02}" for number in range(50)]
LOGIN = {"username": "editor", "application_password": "the-application-password"}


@pytest.fixture
def queued():
    return []


@contextmanager
def relay_on(database_url, folder):
    settings = {
        "database_url": database_url,
        "telegram": {"token": f"123456:{'a' * 35}", "api_url": "http://127.0.0.1:9"},
        "sites": {name: LOGIN | {"url": f"http://127.0.0.1:9/{name}"} for name in SITES},
        "mirror": [{"chat": -1001, "site": name} for name in SITES],
    }
    relay = Relay(check_settings(settings, folder=folder, source="the test"))
    with closing(relay.database):
        migrate(relay.database)
        yield relay


@pytest.fixture
def behind(clock, queued, tmp_path):
    """A relay with a post due on each site."""
    with relay_on(f"sqlite:///{tmp_path}/pressrelay.db", tmp_path) as relay:
        relay.enqueue = lambda _task, site: queued.append(site)
        for number, route in enumerate(relay.settings.mirror):
            add_publications(relay.database, route, [number], due_at=1, is_backlog=False)
        yield relay


@contextmanager
def at_work(relay, threads, *, at_database=True):
    """So many claims are under way."""
    done = Event()

    def work():
        with relay.database.reading() if at_database else nullcontext():
            done.wait()

    for number in range(threads):
        claiming = [relay, "task", str(number), lambda: Claimed(work)]
        Thread(target=lambda c=claiming: run_next(*c, has_work=bool)).start()
    scheduler().sleep(0.1)
    yield
    done.set()


def test_sweeps_queue_nothing_for_a_busy_worker_and_then_each_site_once(behind, queued, clock):
    with at_work(behind, 12):
        for _ in range(3):
            dispatch.sweep(behind)
            clock.sleep(5)
        assert queued == []

    clock.sleep(5)
    assert sorted(queued) == SITES


def test_hosts_that_hang_and_a_flood_of_webhooks_hold_nothing_back(behind, queued, clock):
    with at_work(behind, 40, at_database=False), ExitStack() as webhooks:
        for _ in range(40):
            webhooks.enter_context(behind.database.reading())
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


def test_an_album_and_a_refused_task_go_before_the_backlog(behind, queued, clock):
    route = behind.settings.mirror[-1]
    add_publications(behind.database, route, [100], due_at=1, is_backlog=False, is_album=True)
    with at_work(behind, 20):
        dispatch.sweep(behind)
        dispatch.flush_albums(behind)
        dispatch.publish_next(behind, SITES[-2])

    clock.sleep(5)
    assert queued == [SITES[-1], SITES[-2], *SITES[:-2]]


def test_the_waitlist_goes_on_after_its_thread_could_not_start(behind, queued, clock, monkeypatch):
    def refuse(_thread):
        raise RuntimeError("can't start new thread")

    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(Thread, "start", refuse)
        dispatch.sweep(behind)

    dispatch.sweep(behind)
    clock.sleep(5)
    assert set(queued) == set(SITES)


def test_a_sweep_drops_the_sites_that_other_workers_have_done(behind, queued, clock):
    with at_work(behind, 12):
        dispatch.sweep(behind)
        with behind.database.transaction() as session:
            session.execute(
                update(Publication).where(Publication.site != SITES[7]).values(due_at=None)
            )
        dispatch.sweep(behind)

    clock.sleep(5)
    assert queued == [SITES[7]]


@pytest.mark.real
@pytest.mark.slow
def test_a_row_that_stays_locked_is_left_to_the_sweeps(postgres_url, tmp_path):
    """Claimed again and again, it would keep `run --once` from ending."""
    with relay_on(postgres_url, tmp_path) as relay, psycopg.connect(postgres_url) as other:
        add_publications(relay.database, relay.settings.mirror[0], [1], due_at=1)
        other.execute("SELECT 1 FROM publications FOR UPDATE")

        assert dispatch.claim_site(relay, SITES[0], EVERYTHING) is None
