"""Flower: what it shows, and to whom."""

from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

from tests.helpers.cluster import (  # noqa: F401
    CONSOLE_PASSWORD,
    launch,
    migrated_cluster,
    redis_with_password,
    start_roles,
)
from tests.stand.waiting import wait_until

LOGIN = ("admin", CONSOLE_PASSWORD)


def listening_addresses(port):
    """As the kernel writes them: 0100007F is 127.0.0.1."""
    tables = [table.read_text() for table in Path("/proc/net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table.splitlines()]
    return [row[1][:-5] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]


@pytest.mark.slow
def test_flower_shows_workers_and_tasks_to_the_operator_alone(cluster, channel, redis):
    cluster.warm = False  # The exit code must cover Python's shutdown.
    (flower,) = start_roles(cluster, "flower")
    cluster.warm = True
    workers = start_roles(cluster, "worker", "celery worker", "ingest")[:2]

    def get(path):
        return cluster.http.get(flower.url + path, auth=LOGIN)

    wait_until(lambda: len(get("/api/workers").json()) == 2, "both workers")
    names = list(get("/api/workers").json())
    channel.post("Hello")
    tasks = wait_until(
        lambda: get("/api/tasks?taskname=wordpress.publish_due&state=SUCCESS").json(), "the task"
    )

    pages = ["/", "/tasks", "/broker", "/metrics", "/api/workers", "/api/queues/length"]
    pages += [f"/task/{next(iter(tasks))}", *(f"/worker/{quote(name)}" for name in names)]
    for page in pages:
        shown = get(page)
        assert shown.status_code == 200, page
        assert not [secret for secret in cluster.secrets if secret in shown.text], page
        for login in (None, ("admin", "не тот"), ("root", CONSOLE_PASSWORD)):
            assert cluster.http.get(flower.url + page, auth=login).status_code == 401, page

    orders = [
        f"worker/shutdown/{names[0]}",
        f"worker/queue/cancel-consumer/{names[0]}?queue=pressrelay",
        f"task/revoke/{next(iter(tasks))}",
        "task/send-task/wordpress.sweep",
        "task/apply/wordpress.sweep",
    ]
    for order in orders:
        assert cluster.http.post(f"{flower.url}/api/{order}", auth=LOGIN).status_code == 403, order
    assert all(worker.alive for worker in workers)
    assert cluster.http.get(f"{flower.url}/healthcheck").status_code == 200
    assert listening_addresses(urlsplit(flower.url).port) == ["0100007F"]

    redis.wipe()
    channel.post("After a wipe")
    wait_until(
        lambda: get("/api/tasks?taskname=wordpress.publish_due").json().keys() - tasks.keys(),
        "a later task",
    )
    guesses = [cluster.http.get(flower.url, auth=("root", str(n))).status_code for n in range(20)]
    assert 429 in guesses
    assert get("/").status_code == 200
    assert flower.terminate() == 0


def test_flower_listens_where_it_is_told_or_says_why_not(make_relay, redis):
    relay = make_relay({"broker_url": redis.url})
    password = {"PRESSRELAY_HTTP__CONSOLE_PASSWORD": "the-password"}
    elsewhere = relay.start("flower", "--host", "127.0.0.2", env=password, wait=False)
    port_taken = relay.start("flower", "--port", redis.port, env=password, wait=False)
    no_password = launch(relay, "flower")

    assert no_password.wait() == 2
    assert "http.console_password is not set" in no_password.log
    assert port_taken.wait() == 2
    assert f"cannot listen on 127.0.0.1:{redis.port}" in port_taken.log
    elsewhere.wait_for_log("flower.listening")
    assert listening_addresses(urlsplit(elsewhere.url).port) == ["0200007F"]
