import sys
import tomllib
from pathlib import Path

import psycopg
import pytest

from tests.stand.processes import Process, accepts_connections
from tests.stand.waiting import wait_until

OWNER = """
import time
from tests.stand.servers import Redis
server = Redis().__enter__()
server.freeze()
print(server.port, server.process.log_path.parent, "ready", flush=True)
time.sleep(600)
"""


def test_nothing_outlives_a_killed_owner(tmp_path):
    owner = Process([sys.executable, "-c", OWNER], tmp_path / "log", cwd=Path(__file__).parents[2])
    owner.wait_for_log("ready")
    port, folder, _ = owner.log.split()
    assert accepts_connections(int(port))
    owner.send_signal(9)
    owner.wait()
    wait_until(lambda: not Path(folder).exists())
    assert not accepts_connections(int(port))


def test_postgres_keeps_its_data_through_a_crash(postgres, postgres_url):
    postgres.execute(postgres_url, "CREATE TABLE kept AS SELECT 1")
    postgres.freeze()
    postgres.kill()
    with pytest.raises(psycopg.OperationalError):
        postgres.execute(postgres_url, "SELECT 1")
    postgres.start()
    assert postgres.execute(postgres_url, "SELECT * FROM kept") == [(1,)]


def test_a_restart_empties_redis(redis):
    redis.client().set("key", 1)
    redis.restart()
    assert redis.client().get("key") is None


def test_the_relay_writes_its_settings_and_notices_a_leak(make_relay):
    route = {"chat": -1, "status_by_hashtag": {"черновик": "draft"}}
    relay = make_relay({"mirror": [route], "sites": {"a.b": {"url": "x"}}}, executable="cat")
    assert tomllib.loads(relay.command("pressrelay.toml").stdout) == relay.settings
    relay.configure(telegram={"token": "1:long-enough"})
    with pytest.raises(AssertionError, match="holds the secret"):
        relay.command("pressrelay.toml")
    relay.secrets.clear()
