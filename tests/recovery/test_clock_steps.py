"""Everything keeps its pace when the clock is set, or the machine sleeps."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from celery import Celery
from celery.exceptions import Reject

from shared.settings.load import load_settings
from shared.store import clock_steps
from shared.store.database import locked_row
from shared.store.key_values import TELEGRAM_CONTACT, get_value, set_value
from shared.store.mirror.tables import SiteState
from tests.helpers.announce import route_to, start_announcing, titles
from tests.helpers.recovery import CREATE, the_only_post
from tests.stand.proxy import ALWAYS
from worker import tasks
from worker.engine.relay import Relay
from worker.runtime.beat import MonotonicScheduler

HOUR, DAY = 3600, 24 * 3600
CALM = {"sweep_seconds": 1, "poll_site_seconds": 5, "retry_base_seconds": 1}


def earlier():
    """The site's clock steps too, and it would schedule a post that is dated after it."""
    return time.time() - 2 * HOUR


@pytest.mark.quick
@pytest.mark.parametrize("step", [-HOUR, 30 * HOUR])
@pytest.mark.slow
def test_a_step_counts_once_for_two_relays(clock, relay, channel, proxy, wordpress, step):
    relay.configure(worker=CALM)
    proxy.on(*CREATE).answer(429, "Slow down", {"Retry-After": "20"})
    relay.submit(channel.post("The harbour", date=earlier(), queue=False), code=1)
    refused_at = time.monotonic()
    relay.start(), relay.start()

    clock.step_clock(step)
    wordpress.wait_for_posts(1)

    assert 19 < time.monotonic() - refused_at < 23
    assert relay.logs().count("clock.stepped") == 1


@pytest.mark.quick
@pytest.mark.parametrize("step", [-HOUR, DAY])
@pytest.mark.slow
def test_a_lease_keeps_its_owner_and_its_length(clock, relay, channel, proxy, wordpress, step):
    relay.configure(worker=CALM | {"publication_lease_seconds": 15, "request_timeout_seconds": 5})
    held = proxy.on(*CREATE).hold_reply()
    channel.post("The harbour", date=earlier())
    owner = relay.start()
    held.wait_held()
    relay.start()
    owner.kill()
    proxy.clear_log()

    clock.step_clock(step)
    time.sleep(12)
    assert proxy.writes() == []
    assert not [request for request in proxy.log if "slug" in request.query]

    relay.settle()
    the_only_post(wordpress)


@pytest.mark.quick
@pytest.mark.parametrize("is_stopped", [False, True])
def test_albums_polls_and_announcements_go_on_once_a_day_ahead_is_put_right(
    clock, relay, channel, wordpress, max_channel, max_proxy, is_stopped
):
    relay.configure(worker=CALM | {"media_group_wait_seconds": 3})
    process = start_announcing(relay, route_to(max_channel), mirror=relay.settings["mirror"])
    true_time = time.time()
    clock.step_clock(DAY)
    outage = max_proxy.on("POST", "/messages", times=ALWAYS).answer(429)
    wordpress.create_post("Ahead")
    outage.wait()
    channel.album("The harbour", items=2, date=true_time + 30)
    time.sleep(1)

    if is_stopped:
        process.terminate()
    clock.step_clock(-DAY)
    outage.remove()
    if is_stopped:
        relay.start()
    wordpress.create_post("Put right")

    max_channel.wait_for_messages(3)
    assert sorted(titles(max_channel)) == ["Ahead", "Put right", "The harbour"]
    assert "may have been missed" not in relay.command("status").stdout


@pytest.mark.quick
def test_a_step_during_a_poll_and_a_send_stalls_neither(
    clock, relay, proxy, wordpress, max_channel, max_proxy
):
    start_announcing(relay, route_to(max_channel), worker=CALM | {"request_timeout_seconds": 60})
    send = max_proxy.on("POST", "/messages").hold().answer(429)
    wordpress.create_post("Before")
    send.wait_held()
    poll = proxy.on("GET").hold()
    poll.wait_held()

    clock.step_clock(-HOUR)
    send.release(), poll.release()
    time.sleep(1)
    wordpress.create_post("After")

    max_channel.wait_for_messages(2)


@pytest.mark.quick
def test_a_step_during_a_poll_cuts_no_delay_short(clock, relay, proxy, wordpress, max_channel):
    route = route_to(max_channel, delay_seconds=40)
    start_announcing(relay, route, worker=CALM | {"request_timeout_seconds": 60})
    wordpress.create_post("Waiting")
    time.sleep(8)
    poll = proxy.on("GET").hold()
    poll.wait_held()

    clock.step_clock(-HOUR)
    time.sleep(2)
    poll.release()
    time.sleep(10)
    assert titles(max_channel) == []

    max_channel.wait_for_messages(1)


def test_a_sink_task_returns_to_the_broker_if_the_database_is_down_from_the_start(
    relay, channel, tmp_path, monkeypatch
):
    relay.configure(database_url=f"sqlite:///{tmp_path}")
    monkeypatch.setattr(tasks, "_DATABASE_DOWN_SECONDS", 0)
    product = Relay(load_settings(relay.config_path))
    update = channel.post("The harbour", queue=False)

    with closing(product.database), pytest.raises(Reject):
        tasks.run_task(product, "wordpress.mirror_telegram_message", update)


@pytest.mark.quick
@pytest.mark.parametrize("uptime_goes_on", [False, True])
@pytest.mark.slow
def test_thirty_hours_asleep_fail_no_announcement(
    clock, relay, wordpress, max_channel, max_proxy, uptime_goes_on
):
    process = start_announcing(relay, route_to(max_channel), worker=CALM)
    max_proxy.down()
    wordpress.create_post("Waiting")
    process.wait_for_log("announce.will_retry")

    process.freeze()
    (time.sleep if uptime_goes_on else clock.step_clock)(30 * HOUR)
    process.thaw()
    time.sleep(15)
    max_proxy.up()

    max_channel.wait_for_messages(1)


@pytest.mark.quick
@pytest.mark.parametrize("step", [-HOUR, DAY])
@pytest.mark.slow
def test_an_outage_is_told_on_time(clock, relay, channel, proxy, step):
    relay.configure(worker=CALM, watch={"alert_after_seconds": 30})
    proxy.down()
    channel.post("The harbour")
    process = relay.start()
    time.sleep(10)

    def is_told():
        return any("alert.raised" in line and "blog" in line for line in process.log.splitlines())

    clock.step_clock(step)
    time.sleep(15)
    assert not is_told()
    time.sleep(15)
    assert is_told()


@pytest.mark.quick
def test_beat_ignores_the_time_of_day_and_piled_up_ticks_are_dropped(clock, relay, monkeypatch):
    relay.configure(worker={"sweep_seconds": 5})
    product, enqueued, sweeps = Relay(load_settings(relay.config_path)), [], []
    app = Celery(set_as_current=False)
    product.enqueue = lambda task, **options: enqueued.append((task, options))
    monkeypatch.setattr("worker.runtime.beat.current_relay", lambda _: product)
    beat, began = MonotonicScheduler(app), time.monotonic()

    for seconds, step in enumerate([-HOUR, DAY, -DAY], 1):
        clock.step_clock(step)
        while time.monotonic() < began + 10 * seconds + 1:
            time.sleep(beat.tick())

    ticks = [options for task, options in enqueued if task == "wordpress.sweep"]
    assert ticks == [{"kwargs": {"tick_seconds": 5}}] * 6

    relay.command("migrate")
    monkeypatch.setitem(tasks._flows, "wordpress.sweep", sweeps.append)
    with closing(product.database):
        for options in ticks:
            tasks.run_task(product, "wordpress.sweep", **options["kwargs"])
    assert len(sweeps) == 1


def test_processes_move_a_pause_once_and_leave_dates_alone(make_relay, database_url, monkeypatch):
    relay = make_relay({"database_url": database_url})
    relay.command("migrate")
    databases = [Relay(load_settings(relay.config_path)).database for _ in range(4)]

    def rest(database):
        with database.transaction() as session:
            site = locked_row(session, SiteState, name="blog")
            site.retry_at = site.retry_at or 2e9
            return site.retry_at

    monkeypatch.setattr(clock_steps, "_READING_SECONDS", 0)
    set_value(databases[0], TELEGRAM_CONTACT)
    contact_at, clock = get_value(databases[0], TELEGRAM_CONTACT).set_at, clock_steps.clock
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(rest, databases)) == {2e9}
        monkeypatch.setattr(clock_steps, "clock", lambda session: clock(session) - HOUR)
        (moved,) = set(pool.map(rest, databases))

    assert moved == pytest.approx(2e9 - HOUR, abs=2)
    assert get_value(databases[0], TELEGRAM_CONTACT).set_at == contact_at
    for database in databases:
        database.close()
