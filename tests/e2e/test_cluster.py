"""The separate roles, on Redis and PostgreSQL."""

import signal

import pytest

from tests.helpers.cluster import (  # noqa: F401
    launch,
    migrated_cluster,
    public_titles,
    redis_with_password,
    start_roles,
    stop_together,
)
from tests.stand.servers import Redis


@pytest.mark.slow
def test_two_of_every_role_publish_each_post_once(cluster, channel, wordpress):
    cluster.warm = False  # The exit codes must cover Python's shutdown.
    roles = ["ingest", "ingest", "beat", "beat", "worker", "celery worker"]
    first_ingest, second_ingest, *others = start_roles(cluster, *roles)
    texts = [channel.post(f"Post {number}\nFirst words") for number in range(8)]
    channel.album("An album", items=3)
    for text in texts:
        channel.repeat(text)
        channel.edit(text, text["channel_post"]["text"].replace("First", "Last"))
    cluster.settle()

    polling = [p for p in (first_ingest, second_ingest) if "telegram.polling" in p.log]
    polling[0].kill()
    channel.post("After the poller died")

    assert cluster.settle()["publications"] == {"mapped": 10}
    titles = ["After the poller died", "An album", *(f"Post {number}" for number in range(8))]
    assert public_titles(wordpress) == titles
    assert sum("Last words" in post.content for post in wordpress.posts()) == 8
    assert len(wordpress.media()) == 3
    survivors = [p for p in (first_ingest, second_ingest, *others) if p is not polling[0]]
    assert stop_together(survivors) == [0] * 5


def test_celerys_own_commands_run_the_cluster_even_with_forked_workers(cluster, channel, wordpress):
    beat = launch(cluster, "celery beat")
    ingest, worker = start_roles(cluster, "ingest", "celery worker --pool processes -c 2")
    channel.album("An album, which only beat flushes", items=2)
    for number in range(6):
        channel.post(f"Post {number}")

    assert cluster.settle()["publications"] == {"mapped": 7}
    assert len(public_titles(wordpress)) == 7
    assert "task.interrupted" not in worker.log
    assert stop_together([ingest, worker, beat]) == [0, 0, 0]


def test_run_uses_its_broker_and_finishes_its_work_on_ctrl_c(
    cluster, channel, wordpress, proxy, redis
):
    cluster.env["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{cluster.free_port()}/0"
    create = proxy.on("POST", "/wp/v2/posts").hold()
    (process,) = start_roles(cluster, "run")
    channel.album("An album", items=2)
    create.wait_held()
    with redis.client() as client:
        assert client.hlen("pressrelay.unacked") > 0

    process.send_signal(signal.SIGINT)
    process.wait_for_log("Warm shutdown")
    create.release()

    assert process.wait() == 0
    assert public_titles(wordpress) == ["An album"]


def test_roles_on_an_old_schema_say_to_migrate(make_relay, redis, postgres_url):
    relay = make_relay({"broker_url": redis.url, "database_url": postgres_url})
    roles = [launch(relay, role) for role in ("ingest", "worker", "beat", "celery worker")]
    for process in roles:
        assert process.wait() == 1
        assert "is out of date; run `pressrelay migrate`" in process.log
        assert "Traceback" not in process.log

    relay.command("migrate")
    assert relay.start("ingest").terminate() == 0


def test_roles_without_a_usable_broker_url_say_what_to_set(make_relay, redis):
    relay = make_relay()
    unset = [launch(relay, role) for role in ("beat", "celery worker")]
    wrong = [
        relay.start("worker", env={"PRESSRELAY_BROKER_URL": redis.url + ending})
        for ending in ("zero", "?colour=red")
    ]
    for processes, advice in ((unset, "is not set"), (wrong, "must look like")):
        for process in processes:
            assert process.wait() == 2
            assert f"broker_url {advice}" in process.log


def test_redis_over_tls_needs_a_trusted_certificate(make_relay):
    with Redis(tls=True) as redis:
        relay = make_relay()
        doubting, trusting = (
            relay.start("worker", env={"PRESSRELAY_BROKER_URL": redis.tls_url + options})
            for options in ("", f"?ssl_ca_certs={redis.ca_file}")
        )
        doubting.wait_for_log("CERTIFICATE_VERIFY_FAILED")
        trusting.wait_for_log("worker.ready")
        assert "worker.ready" not in doubting.log
