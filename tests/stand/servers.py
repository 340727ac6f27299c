"""Real Redis and PostgreSQL servers that a test can stop, freeze and wipe."""

import os
import pwd
import signal
from contextlib import suppress
from itertools import count
from urllib.parse import quote

import psycopg
import redis

from tests.stand.certificates import throwaway_tls
from tests.stand.processes import Part, find_program, is_root


class _Server(Part):
    _stop_signal = signal.SIGTERM
    process = None

    def start(self):
        """Make it answer, whether it was stopped, frozen or already running."""
        if self.process and self.process.alive:
            self.thaw()
        else:
            self.process = self._launch()
            self.process.wait_for(self._answers, f"{type(self).__name__} to answer")

    def stop(self):
        self.process.terminate(self._stop_signal)

    def kill(self):
        """Stop as in a crash."""
        self.process.kill()

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        self.process.freeze()

    def thaw(self):
        self.process.thaw()


class Redis(_Server):
    """It saves nothing, so a restart empties it."""

    def __init__(self, *, password="", tls=False):
        """With `tls` it also serves `tls_url`, under a root of its own in `ca_file`."""
        self.password = password
        self._tls = tls

    def _open(self):
        self._folder = self._new_folder("redis")
        self.port = self.free_port()
        login = f":{quote(self.password, safe='')}@" if self.password else ""
        self.url = f"redis://{login}127.0.0.1:{self.port}/0"
        self._options = ["--save", "", "--requirepass", self.password]
        if self._tls:
            _, self.ca_file = throwaway_tls(self._folder)
            port = self.free_port()
            self.tls_url = f"rediss://{login}127.0.0.1:{port}/0"
            self._options += ["--tls-port", port, "--tls-auth-clients", "no"]
            self._options += ["--tls-cert-file", "server.pem", "--tls-key-file", "server.key"]
        self.start()

    def client(self):
        return redis.Redis.from_url(self.url)

    def wipe(self):
        with self.client() as client:
            client.flushall()

    def _launch(self):
        command = [find_program("redis-server"), "--bind", "127.0.0.1", "--port", self.port]
        return self._spawn(command + self._options, self._folder / "redis.log", cwd=self._folder)

    def _answers(self):
        with suppress(redis.ConnectionError), self.client() as client:
            return client.ping()
        return False


class Postgres(_Server):
    _stop_signal = signal.SIGINT

    def __init__(self, *, durable=False):
        """Without `durable` it never syncs to disk, which only a power cut would show."""
        self._durable = durable
        self._numbers = count(1)

    def _open(self):
        self._folder = self._new_folder("postgres")
        self.port = self.free_port()
        self._programs = find_program("/usr/lib/postgresql/*/bin/initdb", "initdb").parent
        self._options = {"cwd": self._folder}
        if is_root():
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        command = [self._programs / "initdb", "-D", "data", "-U", "relay", "-A", "trust"]
        command += ["-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        initdb = self._spawn(command, self._folder / "initdb.log", **self._options)
        assert initdb.wait() == 0, initdb.log
        self.start()

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"relay_{next(self._numbers)}"
        self.execute(self._url("postgres"), f"CREATE DATABASE {name}")
        return self._url(name)

    def drop_database(self, url):
        name = url.rpartition("/")[2]
        self.execute(self._url("postgres"), f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def wipe(self, url):
        """Empty a database, tables and all, and cut its connections."""
        self.drop_database(url)
        self.execute(self._url("postgres"), f"CREATE DATABASE {url.rpartition('/')[2]}")

    def execute(self, url, statement, params=None):
        """Run one statement, and return its rows if it has any."""
        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement, params)
            return cursor.fetchall() if cursor.description else None

    def _url(self, database):
        return f"postgresql://relay@127.0.0.1:{self.port}/{database}"

    def _launch(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port]
        command += ["-k", "", "-N", "200", *([] if self._durable else ["-F"])]
        # SIGKILL would leave its shared memory behind.
        log = self._folder / "postgres.log"
        return self._spawn(command, log, end_signal=signal.SIGQUIT, **self._options)

    def _answers(self):
        with suppress(psycopg.OperationalError):
            return self.execute(self._url("postgres"), "SELECT 1")
        return False
