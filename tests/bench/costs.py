"""What each side makes the machine do. On shared cores, that decides the ratio."""

import os
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.stand.reaper import family

_noted = []


def cpu_seconds(process):
    return _cpu_of(process.pid)


def family_cpu_seconds(process):
    """With its children's, those that have ended too."""
    while True:
        assert process.alive, "the server has ended"
        # A child that ends meanwhile passes its time to its parent.
        with suppress(FileNotFoundError, ProcessLookupError):
            return sum(_cpu_of(pid, fields=4) for pid in family(process.pid))


def _cpu_of(pid, fields=2):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11 : 11 + fields]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def ended_commands_cpu():
    return os.times().children_user + os.times().children_system


@contextmanager
def counting(wordpress, posts, client_cpu=time.process_time):
    """Notes what a post costs in this block, for `take_costs`."""
    servers = [family(server.pid) for server in wordpress.servers]

    def read_cpu():
        php, mariadb = (sum(map(_cpu_of, pids)) for pids in servers)
        return 1000 * client_cpu(), 1000 * php, 1000 * mariadb

    counts, cpu = _read_counts(wordpress), read_cpu()
    yield
    after = (*read_cpu(), *_read_counts(wordpress))
    names = ("ms of CPU", "of PHP", "of MariaDB", "requests", "SQL statements on the site")
    costs = {name: b - a for name, a, b in zip(names, (*cpu, *counts), after, strict=True)}
    # Reading the counts takes one of each.
    costs[names[3]] -= 1
    costs[names[4]] -= 1
    _noted.append({name: cost / posts for name, cost in costs.items()})


def take_costs():
    taken, _noted[:] = list(_noted), []
    return taken


def _read_counts(wordpress):
    """Each request to WordPress makes one connection."""
    asked = "SHOW GLOBAL STATUS WHERE Variable_name IN ('Connections', 'Questions')"
    return [int(word) for word in wordpress.sql(asked).split() if word.isdigit()]
