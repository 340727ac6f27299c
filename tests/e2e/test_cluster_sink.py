"""Another program feeds the mirror, as docs/sink.md describes."""

import os
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import psycopg
import pytest
from celery import Celery

from tests.helpers.cluster import (  # noqa: F401
    migrated_cluster,
    public_titles,
    redis_with_password,
    start_roles,
)
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import PATIENCE, wait_until

PAGE = Path(__file__).parents[2] / "docs/sink.md"


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def _long_leases(cluster):
    """Without beat, nothing takes up the work of a lease that a stalled machine has lost."""
    cluster.configure(worker={"publication_lease_seconds": 600})


@pytest.fixture
def send(redis):
    with Celery(broker=redis.url, set_as_current=False) as sender:
        yield lambda task, **keywords: sender.send_task(f"wordpress.{task}", kwargs=keywords)


def test_the_documented_examples_publish_once(cluster, wordpress, redis, telegram, tmp_path):
    (settings,) = map(tomllib.loads, examples("toml"))
    secret = settings["telegram"]["webhook_secret"]
    cluster.configure(mirror=settings["mirror"], telegram={"webhook_secret": secret})
    start_roles(cluster, "ingest", "worker")
    environment = {"RELAY_URL": cluster.url, "WEBHOOK_SECRET": secret, "BROKER_URL": redis.url}

    for example in examples("python"):
        assert not re.search(r"(import|from) (worker|shared)", example)
        command = [sys.executable, "-c", example * 2]
        subprocess.run(command, env=environment, cwd=tmp_path, check=True, timeout=PATIENCE)

    with redis.client() as client:
        keys = "celery", "pressrelay", "pressrelay.unacked"
        wait_until(lambda: not client.exists(*keys), "every task to end")
    cluster.settle()
    assert public_titles(wordpress) == ["Hello over Celery", "Hello over HTTP"]
    assert not telegram.calls


def test_a_post_whose_row_is_locked_at_its_claim_waits_for_no_sweep(
    cluster, channel, wordpress, postgres, postgres_url, send
):
    """A repeated update locks the row, and changes nothing that would wake a worker."""
    (worker,) = start_roles(cluster, "worker")
    sites = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'site_states'::regclass"

    with psycopg.connect(postgres_url) as obstacle, psycopg.connect(postgres_url) as repeat:
        obstacle.execute("LOCK TABLE site_states IN EXCLUSIVE MODE")
        send("mirror_telegram_message", update=channel.post("Sent twice", queue=False))
        wait_until(lambda: postgres.execute(postgres_url, sites), "the claim to begin")
        assert repeat.execute("SELECT 1 FROM publications FOR UPDATE").fetchall()
        obstacle.commit()
        # It is granted once the claim has ended.
        obstacle.execute("LOCK TABLE site_states IN EXCLUSIVE MODE")

    worker.wait_for_log("wordpress.mapped")
    assert public_titles(wordpress) == ["Sent twice"]


def test_flush_and_cleanup_work_by_name_and_their_dry_runs_change_nothing(
    cluster, channel, wordpress, proxy, send
):
    (worker,) = start_roles(cluster, "worker")

    def repeat_until(condition, task, **keywords):
        wait_until(lambda: send(task, **keywords) and condition(), task, pause=0.2)

    for part in channel.album("An album", items=2, queue=False):
        send("mirror_telegram_message", update=part)
    repeat_until(lambda: "parts=2" in worker.log, "flush_due_media_groups", dry_run=True)
    assert not wordpress.posts()
    repeat_until(lambda: wordpress.posts("publish"), "flush_due_media_groups")

    refusal = {"code": "rest_invalid_param", "message": "No.", "data": {"status": 400}}
    proxy.on("POST", r"/wp/v2/posts/\d+", times=ALWAYS).answer(400, refusal)
    send("mirror_telegram_message", update=channel.photo("Refused", queue=False))
    everything = {"older_than": 0, "limit": 5, "lease": 10}
    repeat_until(
        lambda: "would_clean" in worker.log, "cleanup_orphan_media", dry_run=True, **everything
    )
    assert cluster.list("review") == []
    repeat_until(lambda: cluster.list("review"), "cleanup_orphan_media", **everything)
    assert public_titles(wordpress) == ["An album"]


def test_a_task_that_a_killed_worker_had_not_stored_goes_to_another(
    cluster, channel, wordpress, postgres, redis, send
):
    cluster.configure(worker={"publication_lease_seconds": 1.5})
    (worker,) = start_roles(cluster, "worker")
    postgres.freeze()
    send("mirror_telegram_message", update=channel.post("Only in Redis", queue=False))
    with redis.client() as client:
        wait_until(
            lambda: b"mirror_telegram" in b"".join(client.hvals("pressrelay.unacked")), "the task"
        )
    worker.kill()
    postgres.thaw()

    start_roles(cluster, "worker", "beat")
    wordpress.wait_for_posts(1)
    assert public_titles(wordpress) == ["Only in Redis"]


def test_a_task_outlives_the_killed_child_of_a_prefork_pool(
    cluster, channel, postgres, postgres_url, send
):
    # The lease is so long that no timeout brings the task back.
    # Celery takes `--pool prefork` for "as configured", which is threads.
    (worker,) = start_roles(cluster, "celery worker --pool processes -c 1")
    (child,) = Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text().split()
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'relation' AND query ~ 'parts'"

    with psycopg.connect(postgres_url) as obstacle:
        obstacle.execute("LOCK TABLE parts")
        send("mirror_telegram_message", update=channel.post("Only in Redis", queue=False))
        wait_until(lambda: postgres.execute(postgres_url, waiting), "the child to reach the table")
        os.kill(int(child), signal.SIGKILL)

    worker.wait_for_log("wordpress.mapped")
    assert [item["title"] for item in cluster.list()] == ["Only in Redis"]
