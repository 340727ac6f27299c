"""Starts `pressrelay` or `celery` as a fork of a process that has done the imports already.

Importing is most of a short command's time, and the tests start hundreds. The fork has its own id,
session, folder, environment and streams. It shares the hash seed, and skips Python's shutdown.
"""

import multiprocessing
import os
import subprocess
import sys
import threading
from multiprocessing.connection import wait

from tests.stand.waiting import wait_until

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "tests.stand.preload"])
# Starting a child polls the others, and an exit code can be read only once.
_polling = threading.Lock()


class WarmChild:
    """As much of `subprocess.Popen` as the stand uses. The streams are open files or DEVNULL."""

    def __init__(self, command, *, cwd, env, stdin, stdout, stderr):
        self.returncode = None
        self._command = command
        paths = [getattr(stream, "name", os.devnull) for stream in (stdin, stdout, stderr)]
        self._process = _context.Process(target=_run, args=(command, cwd, env, paths))
        with _polling:
            self._process.start()
        self.pid = self._process.pid
        # Signals go to its group, which must exist by then.
        wait_until(self._has_left_our_group, pause=0.002)

    def poll(self):
        with _polling:
            self.returncode = self._process.exitcode
        return self.returncode

    def wait(self, timeout):
        if self.poll() is None and not wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self._command, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def _has_left_our_group(self):
        try:
            return os.getpgid(self.pid) == self.pid
        except ProcessLookupError:
            return True


def _run(command, cwd, env, paths):
    # The fork server hides an ImportError in what it preloads.
    from tests.stand import preload

    if source := env.get("PYTHONPATH"):
        preload.forget_product()
        sys.path.insert(0, source)
    if command[0].endswith("celery"):
        from celery.__main__ import main
    else:
        from worker.cli.main import main

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate(paths):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(write_through=True, line_buffering=True)
    sys.argv = command
    main()
