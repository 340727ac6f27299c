"""Starting the cluster's roles, for the tests that run on Redis and PostgreSQL."""

import signal

import pytest

from shared.settings.load import load_settings
from shared.store.database import Database
from shared.store.schema import migrate
from tests.stand.servers import Redis

CONSOLE_PASSWORD = "пароль, with: signs"
DATABASE_PASSWORD = "the-database-password"

_READY = {
    "worker": "worker.ready",
    "run": "worker.ready",
    "celery": "worker.ready",
    "beat": "beat.ready",
    "ingest": "http.listening",
    "flower": "flower.listening",
}


@pytest.fixture(name="redis")
def redis_with_password():
    with Redis(password="the/redis@password") as server:
        yield server


@pytest.fixture(name="cluster")
def migrated_cluster(relay, redis, postgres_url):
    """A relay on Redis and PostgreSQL, each with a password that no log may show."""
    relay.configure(
        database_url=postgres_url.replace("@", f":{DATABASE_PASSWORD}@"),
        http={"console_password": CONSOLE_PASSWORD},
    )
    relay.secrets.add(redis.password)
    database = Database(load_settings(relay.config_path))
    migrate(database)
    database.close()
    yield relay
    assert "Traceback" not in relay.logs(), relay.logs()


def launch(relay, role):
    """Start a role such as "beat", or "celery worker" for Celery's own command."""
    program, *words = role.split()
    if program != "celery":
        return relay.start(program, *words, wait=False)
    ours = relay.executable
    relay.executable = ours.with_name("celery")
    try:
        return relay.start("-A", "worker.app", *words)
    finally:
        relay.executable = ours


def start_roles(relay, *roles):
    """Start them side by side, and wait until each is ready."""
    processes = [launch(relay, role) for role in roles]
    for role, process in zip(roles, processes, strict=True):
        process.wait_for_log(_READY[role.split()[0]])
    return processes


def stop_together(processes):
    """SIGTERM to all at once. Returns their exit codes."""
    for process in processes:
        process.send_signal(signal.SIGTERM)
    return [process.wait() for process in processes]


def public_titles(wordpress):
    """Of every post that was ever public, so a duplicate shows."""
    return sorted(post.title for post in wordpress.ever_public())
