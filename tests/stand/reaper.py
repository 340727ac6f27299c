"""Ends the stand's processes and removes its folders when their owner dies, however it dies.

It runs as a script. The owner writes what it holds to its input, and the end of input is the death.
"""

import json
import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path


def family(pid):
    """A process and its descendants, parents first."""
    members = [pid]
    for member in members:
        with suppress(OSError):
            for thread in Path(f"/proc/{member}/task").iterdir():
                with suppress(OSError):
                    members += map(int, (thread / "children").read_text().split())
    return members


def signal_family(pid, number):
    # PostgreSQL's children leave the group, and a dead parent's children leave the family.
    members = family(pid)
    with suppress(ProcessLookupError):
        os.killpg(pid, number)
    for member in members:
        with suppress(ProcessLookupError):
            if os.getpgid(member) != pid:
                os.kill(member, number)


def main():
    held = {"process": {}, "folder": {}}
    for line in sys.stdin:
        kind, name, value = json.loads(line)
        held[kind][name] = value
    processes = {pid: number for pid, number in held["process"].items() if number}
    for pid, number in processes.items():
        signal_family(pid, signal.SIGCONT)
        signal_family(pid, number)
    if processes:
        time.sleep(0.5)
    for folder, kept in held["folder"].items():
        if kept:
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
