"""What a process, or a test, no longer uses is given back."""

import subprocess
import sys
from pathlib import Path

from tests.memory.relay import MemoryRelay
from tests.memory.world import in_memory
from tests.stand.waiting import PATIENCE

_DROPS_AN_OLD_CYCLE = """
import gc, threading, weakref
from worker.runtime import memory

memory._SECONDS_BETWEEN_COLLECTIONS = 0.01
gc.disable()
memory.start_collector()

class Connection: ...
lost, gone = Connection(), threading.Event()
lost.itself = lost
weakref.finalize(lost, gone.set)
gc.collect()
del lost
gone.wait()
"""


def test_the_collector_frees_old_garbage_that_python_would_leave():
    assert (
        subprocess.run([sys.executable, "-c", _DROPS_AN_OLD_CYCLE], timeout=PATIENCE).returncode
        == 0
    )


def test_the_stand_in_memory_leaves_no_database_open():
    with in_memory(), MemoryRelay() as relay:
        relay.start()
        folder = str(relay.folder)
        assert _open_files(folder)

    assert _open_files(folder) == []


def _open_files(folder):
    targets = (str(link.resolve()) for link in Path("/proc/self/fd").iterdir())
    return [target for target in targets if target.startswith(folder)]
