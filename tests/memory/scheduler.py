"""Runs threads one at a time, and moves the clock when all of them wait.

Nothing here depends on the machine's speed, so a run repeats exactly.
"""

import io
import logging
import math
import traceback
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field

from greenlet import getcurrent, greenlet

START = 1_800_000_000
_READING_SECONDS = 1e-5

_running = []


def scheduler():
    return _running[-1]


class Killed(BaseException):
    """Ends a thread of a process that is gone. No `except Exception` can catch it."""


@dataclass(eq=False)
class Owner:
    """What the threads of one process share."""

    stdout: io.StringIO = field(default_factory=io.StringIO)
    stderr: io.StringIO = field(default_factory=io.StringIO)
    log_level: int = logging.INFO
    is_frozen: bool = False
    is_dead: bool = False


class Strand(greenlet):
    """One thread."""

    def __init__(self, work, owner, parent):
        super().__init__(work, parent)
        self.owner = owner
        self.condition = lambda: True
        self.deadline = math.inf


class Scheduler:
    def __init__(self):
        self.uptime = 0.0
        self.clock_offset = START
        self.outside = Owner()
        """The test, and the servers."""
        self.errors = []
        self._strands = []
        self._test = getcurrent()

    @contextmanager
    def running(self):
        _running.append(self)
        try:
            yield self
        finally:
            for owner in dict.fromkeys(strand.owner for strand in self._strands):
                owner.is_dead = True
            while self._strands:
                self._resume(self._strands[0])
            _running.pop()
        assert not self.errors, f"a thread crashed:\n{self.errors[0]}"

    @property
    def owner(self):
        return getattr(getcurrent(), "owner", self.outside)

    def monotonic(self):
        self.uptime += _READING_SECONDS
        return self.uptime

    def time(self):
        return self.monotonic() + self.clock_offset

    def step_clock(self, seconds):
        """Set the time of day forward or back, as NTP or a person does. No time passes."""
        self.clock_offset += seconds

    def sleep(self, seconds):
        self.wait(lambda: False, seconds)

    def spawn(self, work, owner=None):
        def run():
            try:
                self.check_alive()
                work()
            except Killed:
                pass
            except BaseException:
                self.errors.append(traceback.format_exc())

        self._strands.append(strand := Strand(run, owner or self.owner, self._test))
        return strand

    def check_alive(self):
        if self.owner.is_dead and getcurrent() is not self._test:
            raise Killed

    def wait(self, condition, timeout=None):
        """Let the others run until the condition holds or the time is up. Gives its value."""
        self.check_alive()
        if value := condition():
            return value
        deadline = math.inf if timeout is None else self.uptime + timeout
        if (strand := getcurrent()) is self._test:
            self._run_until(condition, deadline)
        else:
            strand.condition, strand.deadline = condition, deadline
            self._test.switch()
            self.check_alive()
        return condition()

    def _run_until(self, condition, deadline):
        while not condition():
            if (strand := next(filter(self._is_ready, self._strands), None)) is not None:
                self._resume(strand)
                assert not self.errors, f"a thread crashed:\n{self.errors[0]}"
            elif self.uptime >= deadline:
                return
            else:
                awake = (s.deadline for s in self._strands if not s.owner.is_frozen)
                self.uptime = min([deadline, *awake])
                assert self.uptime < math.inf, "every thread waits for ever"

    def _is_ready(self, strand):
        owner = strand.owner
        if owner.is_dead or owner.is_frozen:
            return owner.is_dead
        return strand.deadline <= self.uptime or strand.condition()

    def _resume(self, strand):
        # To the back of the line, so that none starves.
        self._strands.remove(strand)
        with redirect_stdout(strand.owner.stdout), redirect_stderr(strand.owner.stderr):
            strand.switch()
        if not strand.dead:
            self._strands.append(strand)
