"""The product's commands as processes of the scheduler. `run` has a list for a broker."""

import signal
import sys
import time
from functools import partial

from tests.memory.network import InMemory
from tests.memory.scheduler import Owner, scheduler
from tests.memory.threads import Thread
from tests.stand.processes import Process
from tests.stand.relay import FAST_TIMINGS, Relay, Result
from tests.stand.waiting import PATIENCE
from worker import tasks
from worker.cli.main import main
from worker.engine.lanes import count_lanes
from worker.ingest.link import TelegramLink
from worker.runtime.beat import Ticks
from worker.runtime.celery_app import app
from worker.runtime.process import begin_work, open_database, take_up_changes
from worker.runtime.reload import Reloader

_READY = "worker.ready"


class MemoryProcess(Owner):
    wait_for = Process.wait_for

    def __init__(self, words):
        super().__init__()
        self.code = None
        self.is_stopping = False
        scheduler().spawn(lambda: self._main(words), self)

    def _main(self, words):
        try:
            sys.argv = ["pressrelay", *map(str, words)]
            main()
        except SystemExit as ending:
            self.code = ending.code or 0
        self.is_dead = True

    @property
    def log(self):
        return self.stderr.getvalue()

    @property
    def alive(self):
        return self.code is None

    def wait(self, timeout=PATIENCE):
        assert scheduler().wait(lambda: not self.alive, timeout), f"it still runs:\n{self.log}"
        return self.code

    def wait_for_log(self, text):
        self.wait_for(lambda: text in self.log, f"{text!r} in the log")

    def terminate(self):
        self.is_stopping, self.is_frozen = True, False
        return self.wait()

    def kill(self):
        if self.alive:
            self.code, self.is_dead = -signal.SIGKILL, True

    def freeze(self):
        self.is_frozen = True

    def thaw(self):
        self.is_frozen = False


class MemoryRelay(Relay):
    # Waiting costs nothing here, but each tick does.
    _timings = FAST_TIMINGS | {"sweep_seconds": 1}

    def free_port(self):
        return next(InMemory.network.ports)

    def command(self, *words, code=0, timeout=PATIENCE * 2):
        process = self._launch(words)
        result = Result(process.wait(timeout), process.stdout.getvalue(), process.log)
        return self._checked(words, result, code)

    def start(self, role="run", *words):
        process = self._launch((role, *words))
        self.processes.append(process)
        if role == "run":
            self._pollers.append(process)
            assert scheduler().wait(lambda: _READY in process.log or not process.alive, PATIENCE)
        return process

    def logs(self, most_characters=None):
        texts = (process.stdout.getvalue() + process.log for process in self._launched)
        return "\n---\n".join(text[-(most_characters or 0) :] for text in texts if text)

    def _open(self):
        self._launched = []
        super()._open()

    def _launch(self, words):
        self._launched.append(process := MemoryProcess(["--config", self.config_path, *words]))
        self._cleanup.callback(process.kill)
        return process


def run_all(relay):
    """In place of the role of that name: its poller, its beat and its workers, without Celery."""
    clock, process = scheduler(), scheduler().owner
    waiting = []

    def enqueue(task, *arguments, kwargs=None):
        if (entry := (task, arguments, kwargs or {})) not in waiting:
            waiting.append(entry)

    def work():
        while clock.wait(lambda: waiting or process.is_stopping) and not process.is_stopping:
            task, arguments, keywords = waiting.pop(0)
            tasks.run_task(relay, task, *arguments, **keywords)

    def beat():
        ticks = Ticks(relay)
        while True:
            time.sleep(ticks.enqueue_due())

    open_database(relay)
    relay.enqueue = enqueue
    threads = relay.settings.worker.concurrency + count_lanes(relay.settings)
    workers = [Thread(target=work) for _ in range(threads)]
    link = TelegramLink(relay, _Stopping(process))
    link.prepare()
    for thread in (*workers, Thread(target=beat), Thread(target=link.run)):
        thread.start()
    reloader = Reloader(relay, f"run-{relay.settings.http.address[1]}")
    reloader.on_reload.append(partial(take_up_changes, relay))
    reloader.start()
    begin_work(relay, app)
    for worker in workers:
        worker.join()
    reloader.stop()


class _Stopping:
    def __init__(self, process):
        self.is_set = lambda: process.is_stopping

    def wait(self, timeout):
        return scheduler().wait(self.is_set, timeout)
