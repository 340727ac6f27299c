"""The cluster while Redis or PostgreSQL is away."""

import signal
from contextlib import closing, suppress

import httpx
import pytest
from celery import Celery
from kombu import Connection
from kombu.asynchronous import Hub
from redis import RedisError

from shared.settings.load import load_settings
from tests.helpers.cluster import (  # noqa: F401
    launch,
    migrated_cluster,
    public_titles,
    redis_with_password,
    start_roles,
    stop_together,
)
from tests.stand.waiting import PATIENCE, wait_until
from worker.runtime.broker import broker_settings


def acknowledged(relay, channel, text):
    return relay.webhook(channel.post(text, queue=False)).status_code == 200


def test_nothing_is_lost_while_redis_is_frozen_down_or_wiped(cluster, channel, wordpress, redis):
    cluster.use_webhook()
    ingest, beat, worker = start_roles(cluster, "ingest", "beat", "worker")

    redis.freeze()
    assert acknowledged(cluster, channel, "Frozen")
    ingest.wait_for_log("broker.unreachable")
    assert acknowledged(cluster, channel, "Still frozen")
    assert cluster.http.get(f"{cluster.url}/healthz").status_code == 200
    redis.thaw()
    wordpress.wait_for_posts(2)

    redis.kill()
    assert acknowledged(cluster, channel, "Down")
    redis.start()
    wordpress.wait_for_posts(3)

    cluster.settle()
    worker.freeze()
    with redis.client() as client:
        # A frozen worker's last request to Redis may still take one task.
        wait_until(lambda: client.llen("pressrelay"), "a tick that nobody takes")
        assert acknowledged(cluster, channel, "Wiped")
        wait_until(
            lambda: b"publish_due" in b"".join(client.lrange("pressrelay", 0, -1)), "its task"
        )
    redis.wipe()
    worker.thaw()

    cluster.settle()
    assert public_titles(wordpress) == ["Down", "Frozen", "Still frozen", "Wiped"]
    assert ingest.alive and beat.alive and worker.alive


def test_a_worker_outlives_a_redis_that_stops_in_the_middle_of_its_task(
    cluster, channel, wordpress, proxy, redis
):
    """An unacknowledged task and a free slot: the state in which kombu 5.7.0 ends the worker."""
    create = proxy.on("POST", "/wp/v2/posts").hold()
    _, _, worker = start_roles(cluster, "ingest", "beat", "worker")
    channel.post("Before")
    create.wait_held()

    redis.stop()
    worker.wait_for_log("Cannot connect")
    create.release()
    redis.start()
    channel.post("After")

    worker.wait_for(lambda: len(wordpress.posts("publish")) == 2, "both posts")
    assert public_titles(wordpress) == ["After", "Before"]
    assert worker.terminate() == 0


def test_a_failed_acknowledgement_does_not_cost_the_worker_its_slot(cluster, redis):
    options = broker_settings(load_settings(cluster.config_path))["broker_transport_options"]
    with Connection(redis.url, transport_options=options) as broker:
        queue = broker.SimpleQueue("pressrelay")
        slots = queue.channel.qos
        slots.prefetch_count = 1
        queue.put({})
        task = queue.get(timeout=PATIENCE)
        assert not slots.can_consume()

        redis.kill()
        with pytest.raises(RedisError):
            task.ack()
        redis.start()

        assert slots.can_consume()


def test_a_lost_connection_leaves_the_workers_event_loop(cluster, redis):
    broker_settings(load_settings(cluster.config_path))
    with closing(Hub()) as loop, Connection(redis.url) as kept, Connection(redis.url) as lost:
        kept.register_with_event_loop(loop)
        before = set(loop.on_tick)
        lost.register_with_event_loop(loop)
        assert loop.on_tick > before

        lost.collect()

        assert loop.on_tick == before


@pytest.mark.long
def test_roles_start_and_stop_while_redis_is_down(cluster, redis):
    redis.stop()
    worker = launch(cluster, "worker")
    others = start_roles(cluster, "ingest", "beat", "flower")
    worker.wait_for_log("Cannot connect")

    assert stop_together([worker, *others]) == [0, 0, 0, 0]


def test_roles_finish_their_work_and_stop_while_redis_is_frozen(
    cluster, channel, wordpress, proxy, redis
):
    create = proxy.on("POST", "/wp/v2/posts").hold()
    processes = start_roles(cluster, "ingest", "beat", "worker", "flower")
    channel.post("Under way")
    create.wait_held()
    redis.freeze()

    processes[2].send_signal(signal.SIGTERM)
    processes[2].wait_for_log("Warm shutdown")
    create.release()

    assert stop_together(processes) == [0, 0, 0, 0]
    assert public_titles(wordpress) == ["Under way"]


def test_roles_that_start_while_the_database_is_down_wait_for_it(
    cluster, channel, wordpress, postgres, postgres_url
):
    cluster.use_webhook()
    postgres.stop()
    roles = [launch(cluster, role) for role in ("ingest", "beat", "celery worker")]
    stopped = launch(cluster, "worker")
    lacking = {"PRESSRELAY_DATABASE_URL": f"{postgres_url}_misspelt"}
    refused = cluster.start("worker", env=lacking)
    for process in (*roles, stopped, refused):
        process.wait_for_log("database.awaited")
    update = channel.post("Sent twice", queue=False)
    wait_until(lambda: _status_of(cluster, update) == 503, "the refusal")
    assert stopped.terminate() == 0
    assert "cannot use the database" in cluster.command("status", code=1).stderr

    postgres.start()
    wait_until(lambda: _status_of(cluster, update) == 200, "the acknowledgement")
    wordpress.wait_for_posts(1)
    assert refused.wait() == 1
    assert "does not exist" in refused.log
    assert stop_together(roles) == [0, 0, 0]


def _status_of(relay, update):
    with suppress(httpx.TransportError):
        return relay.webhook(update).status_code


@pytest.mark.slow
def test_everything_resumes_after_the_database_was_down(
    cluster, channel, wordpress, proxy, postgres, redis, telegram
):
    owner = telegram.add_chat(type="private", title="Owner")
    cluster.configure(telegram={"alert_chat": owner.id}, worker={"sweep_seconds": 0.1})
    cluster.use_webhook()
    create = proxy.on("POST", "/wp/v2/posts").hold_reply()
    processes = start_roles(cluster, "ingest", "beat", "worker")
    assert acknowledged(cluster, channel, "Under way")
    create.wait_held()

    postgres.stop()
    create.release()
    refused = channel.post("Refused at first", queue=False)
    assert cluster.webhook(refused).status_code == 503
    assert cluster.http.get(f"{cluster.url}/healthz").status_code == 503
    with Celery(broker=redis.url, set_as_current=False) as sender:
        by_name = channel.post("Sent by name", queue=False)
        sender.send_task("wordpress.mirror_telegram_message", kwargs={"update": by_name})
    processes[2].wait_for_log("task.requeued")
    for process in processes:
        process.wait_for_log("alert.raised")

    postgres.start()
    assert cluster.webhook(refused).status_code == 200
    wordpress.wait_for_posts(3)
    assert public_titles(wordpress) == ["Refused at first", "Sent by name", "Under way"]
    assert len(wordpress.posts()) == 3
    for process in processes:
        process.wait_for_log("alert.over")
    told = [message.text.partition("\n")[0] for message in owner.received]
    assert told == ["⚠️ The database cannot be used", "✅ The database works again."]
    assert all(process.alive for process in processes)
