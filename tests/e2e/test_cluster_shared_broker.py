"""Another Celery program uses the same Redis database."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from celery import Celery

from tests.helpers.cluster import (  # noqa: F401
    migrated_cluster,
    public_titles,
    redis_with_password,
    start_roles,
)
from tests.stand.waiting import PATIENCE, wait_until

SINK = "wordpress.mirror_telegram_message"
LISTS = ("celery", "celery\x06\x166")


@pytest.fixture
def stranger(redis):
    with Celery(broker=redis.url, set_as_current=False) as app:
        yield app


@pytest.fixture
def client(redis):
    with redis.client() as client:
        yield client


@pytest.mark.slow
def test_its_tasks_stay_as_they_are_and_ours_pass_them(
    cluster, channel, wordpress, stranger, client
):
    def send(title, **options):
        stranger.send_task(SINK, [channel.post(title, queue=False)], **options)

    def hold(tag):
        """As a worker does with the task that it runs."""
        client.hset("unacked", tag, json.dumps([json.loads(client.lpop("celery")), "", "celery"]))
        client.zadd("unacked_index", {tag: 1})

    def theirs():
        lists = [client.lrange(key, 0, -1) for key in LISTS]
        return lists, client.hgetall("unacked"), client.zrange("unacked_index", 0, -1)

    stranger.send_task("shop.long_report")
    hold("running")
    for options in (
        {"countdown": 60},
        {"expires": -1},
        {"serializer": "pickle"},
        {"priority": 6},
    ):
        stranger.send_task("shop.send_mail", ["private words"], **options)
    stranger.send_task("celery.backend_cleanup")
    client.lpush("celery", b"\xff no task", *(b'{"number": %d}' % n for n in range(100)))
    before = theirs()
    send("Held by a killed worker of an earlier release")
    hold("abandoned")
    stranger.send_task("wordpress.sweep")
    send("Before the start")

    worker, _ = start_roles(cluster, "celery worker -Q celery", "beat")
    wordpress.wait_for_posts(2)
    send("With a priority", priority=6)
    send("In our queue", queue="pressrelay")
    with Celery(broker=cluster.settings["broker_url"], set_as_current=False) as old:
        old.conf.task_protocol = 1
        old.send_task(SINK, [channel.post("In protocol 1", queue=False)])
    wordpress.wait_for_posts(5)

    assert len(public_titles(wordpress)) == 5
    assert theirs() == before
    assert worker.log.count("broker.shared") == 1
    assert "private words" not in worker.log
    assert "Another Celery program" in " ".join(cluster.status()["problems"])
    assert "Another Celery program" in cluster.command("doctor", code=None).stdout


@pytest.mark.slow
def test_its_workers_get_their_tasks_and_none_of_ours(
    cluster, channel, wordpress, stranger, client
):
    heard = client.pubsub(ignore_subscribe_messages=True)
    heard.psubscribe("/0.celery*")
    start_roles(cluster, "ingest", "beat")
    channel.post("Ours")
    wait_until(lambda: b"publish_due" in b"".join(client.lrange("pressrelay", 0, -1)), "its task")
    assert not client.exists("celery")

    (worker,) = start_roles(cluster, "worker")
    wordpress.wait_for_posts(1)
    assert [heard.get_message(timeout=0.1) for _ in range(2)] == [None, None]
    heard.close()
    stranger.control.shutdown()
    assert stranger.control.ping(timeout=0.5) == []
    assert worker.alive
    assert cluster.status()["problems"] == []

    with ThreadPoolExecutor() as its_worker:
        taken = its_worker.submit(client.brpop, "celery", PATIENCE)
        wait_until(lambda: client.info("clients")["blocked_clients"] == 3, "both to wait")
        task = stranger.send_task("shop.send_mail")
        assert task.id.encode() in taken.result()[1]
