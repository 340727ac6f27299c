"""Drives the real `pressrelay` executable in a folder of its own."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import httpx

from shared.core.errors import DatabaseUnavailableError
from shared.settings.load import load_settings
from shared.store.schema import is_current
from tests.stand.processes import Part, plain_client
from tests.stand.settings_file import as_toml, merged, secrets_in
from tests.stand.waiting import PATIENCE, wait_until
from worker.engine.relay import Relay as ProductRelay
from worker.health.status import count_pending, status_report

FAST_TIMINGS = {
    "publication_lease_seconds": 3,
    "publication_wait_seconds": 0.5,
    "media_group_wait_seconds": 0.3,
    "article_wait_seconds": 0,
    "request_timeout_seconds": 10,
    "retry_base_seconds": 0.2,
    "sweep_seconds": 0.5,
    "poll_site_seconds": 1,
}
_EXECUTABLE = Path(sys.executable).with_name("pressrelay")
_FORKED = (_EXECUTABLE, _EXECUTABLE.with_name("celery"))
_READ_IN_A_FORK = ("PRESSRELAY_", "PYTHONPATH")
_SHORTEST_SECRET = 8
"""A shorter one could be any word of a message."""


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)


class Relay(Part):
    _timings = FAST_TIMINGS

    def __init__(self, settings=None, *, executable=None, telegram=None, warm=False):
        """Given the `telegram` simulator, `settle` also waits for its queue to be taken."""
        self.executable = executable or _EXECUTABLE
        self.warm = warm
        self.env = {}
        self.processes = []
        self.secrets = set()
        self._given = settings or {}
        self._telegram = telegram
        self._numbers = count(1)
        self._pollers = []
        self._listener = None

    def _open(self):
        self.folder = self._new_folder("relay")
        self._logs = self._new_folder("logs")
        self.config_path = self.folder / "pressrelay.toml"
        self.http = self._cleanup.enter_context(plain_client())
        # A test that names no simulator must not reach the real messengers.
        nowhere = f"http://127.0.0.1:{self.free_port()}"
        self.settings = {
            "http": {"listen": f"127.0.0.1:{self.free_port()}"},
            "telegram": {"api_url": nowhere},
            "max": {"api_url": nowhere},
            "worker": dict(self._timings),
        }
        self.configure(**self._given)

    @property
    def url(self):
        return f"http://{self.settings['http']['listen']}"

    def configure(self, **changes):
        """Merge into the settings and write the file. Lists are replaced; None removes a key."""
        self.settings = merged(self.settings, changes)
        if reader := self.settings.get("telegram", {}).get("reader"):
            # Without one, the library would dial Telegram.
            reader.setdefault("server", f"127.0.0.1:{self.free_port()}")
        self.secrets.update(secrets_in(self.settings))
        self.config_path.write_text(as_toml(self.settings), encoding="utf-8")

    def configure_mirror(self, **changes):
        """Change the first mirror route."""
        first, *others = self.settings["mirror"]
        self.configure(mirror=[merged(first, changes), *others])

    def backup(self):
        """Of its SQLite database, for `restore`."""
        path = self._logs / f"backup-{next(self._numbers)}.db"
        with closing(sqlite3.connect(self.folder / "pressrelay.db")) as database:
            database.execute("VACUUM INTO ?", [str(path)])
        return path

    def restore(self, backup):
        self.lose_database()
        shutil.copy(backup, self.folder / "pressrelay.db")

    def lose_database(self):
        for file in self.folder.glob("pressrelay.db*"):
            file.unlink()

    def use_webhook(self, *, register=False):
        """Take updates by webhook. With `register`, the relay tells Telegram to send them."""
        http = {"public_url": self.url if register else None}
        self.configure(telegram={"webhook_secret": "the-webhook-secret"}, http=http)

    def command(self, *words, code=0, input=None, env=None, timeout=PATIENCE * 2):
        """Run a one-shot command, and check its exit code unless `code` is None."""
        number = next(self._numbers)
        given, printed = self._logs / f"{number:03}.input", self._logs / f"{number:03}-stdout.log"
        given.write_bytes(input.encode() if isinstance(input, str) else input or b"")
        with given.open("rb") as stdin, printed.open("wb") as stdout:
            process = self._launch(number, words, env, stdin=stdin, stdout=stdout)
        try:
            result = Result(process.wait(timeout), printed.read_text("utf-8"), process.log)
        finally:
            process.kill()
        return self._checked(words, result, code)

    def _checked(self, words, result, code):
        assert "Traceback (most recent call last)" not in result.output, result.output
        self._assert_no_secret(result.output)
        assert code in (None, result.code), f"{words} exited {result.code}:\n{result.output}"
        return result

    def start(self, role="run", *words, env=None, wait=True):
        """Start a role, or any command, in the background. One that serves HTTP has a `url`."""
        env, url = dict(env or {}), None
        serves = role in ("run", "ingest")
        if role == "flower" and "--port" not in words:
            words += ("--port", self.free_port())
        if role == "flower":
            url = f"http://127.0.0.1:{words[words.index('--port') + 1]}"
        elif serves:
            if self._listener and self._listener.alive:
                env.setdefault("PRESSRELAY_HTTP__LISTEN", f"127.0.0.1:{self.free_port()}")
            url = f"http://{env.get('PRESSRELAY_HTTP__LISTEN', self.settings['http']['listen'])}"
        process = self._launch(next(self._numbers), (role, *words), env)
        process.url = url
        self.processes.append(process)
        if serves and url == self.url:
            self._listener = process
        if serves and not self.settings.get("telegram", {}).get("webhook_secret"):
            self._pollers.append(process)
        if wait and url:
            process.wait_for(lambda: self._answers(url), f"{role} to answer")
        return process

    def stop(self):
        """Stop every background process with SIGTERM, and return their exit codes."""
        return [process.terminate() for process in self.processes if process.alive]

    def submit(self, updates, *flags, **options):
        """Run `submit` on one update or a list of them."""
        path = self.folder / f"updates-{next(self._numbers)}.jsonl"
        updates = [updates] if isinstance(updates, dict) else updates
        path.write_text("".join(f"{json.dumps(update)}\n" for update in updates))
        return self.command("submit", path, *flags, **options)

    def webhook(self, update, *, secret=None, url=None):
        """Post an update, or raw bytes, as Telegram would. Returns the HTTP response."""
        secret = self.settings["telegram"]["webhook_secret"] if secret is None else secret
        return self.http.post(
            f"{url or self.url}/webhooks/telegram",
            content=update if isinstance(update, bytes) else json.dumps(update),
            headers={"X-Telegram-Bot-Api-Secret-Token": secret, "Content-Type": "application/json"},
        )

    def status(self):
        return self.command("status", "--json", code=None).json

    def list(self, state=None):
        return self.command("list", "--json", *(["--state", state] if state else [])).json

    def settle(self, timeout=PATIENCE * 2, pause=0.1):
        """Wait until the relay has taken Telegram's queue and nothing is pending."""
        if self._telegram and (
            self._telegram.updates.webhook or any(poller.alive for poller in self._pollers)
        ):
            self._telegram.wait_confirmed()
        # What `status --json` prints, without the second that a new process costs.
        relay = ProductRelay(load_settings(self.config_path))
        status = {}

        def idle():
            with suppress(DatabaseUnavailableError):
                if is_current(relay.database) and not count_pending(relay):
                    status.update(status_report(relay))
            return status.get("pending") == 0

        def awaited():
            with suppress(DatabaseUnavailableError):
                status.update(status_report(relay) if is_current(relay.database) else {})
            return f"nothing pending in {status}"

        with closing(relay.database):
            pauses = {"pause": pause, "longest_pause": max(pause, 0.5)}
            wait_until(idle, awaited, timeout=timeout, **pauses)
        return status

    def logs(self, most_characters=None):
        """What every process has printed so far; of each, the end."""
        texts = {log.name: log.read_text(errors="replace") for log in self._logs.glob("*.log")}
        return "\n".join(
            f"--- {name} ---\n{texts[name][-(most_characters or 0) :]}"
            for name in sorted(texts)
            if texts[name]
        )

    def assert_no_secret_logged(self):
        self._assert_no_secret(self.logs())

    def _assert_no_secret(self, text):
        leaks = [s for s in self.secrets if len(s) >= _SHORTEST_SECRET and s in text]
        assert not leaks, f"the output holds the secret {leaks[0]!r}"

    def _launch(self, number, words, env, **streams):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_READ_IN_A_FORK) and not name.lower().endswith("_proxy")
        }
        # Else each of the hundreds of processes would compile the product anew.
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)
        plain_output = {"NO_COLOR": "1", "COLUMNS": "200", "PYTHONUNBUFFERED": "1"}
        name = next((word for word in map(str, words) if word.isalpha()), "pressrelay")
        env = self.env | (env or {})
        # Python and the libraries read other variables only as they start.
        can_fork = all(variable.startswith(_READ_IN_A_FORK) for variable in env)
        return self._spawn(
            [self.executable, *words],
            self._logs / f"{number:03}-{name}.log",
            cwd=self.folder,
            env=inherited | plain_output | env,
            warm=self.warm and can_fork and self.executable in _FORKED,
            **streams,
        )

    def _answers(self, url):
        """Not `/healthz`, which waits for a database that the test may have locked."""
        with suppress(httpx.TransportError):
            return self.http.get(url).status_code < 500
        return False
