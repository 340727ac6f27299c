"""What a process, or a test, no longer uses is given back."""

import subprocess
import sys
from pathlib import Path

import pytest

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

_DROPS_ALL_BUT_THE_END_OF_ITS_HEAP = """
import time
from pathlib import Path
from worker.runtime import memory

def pages():
    return int(Path("/proc/self/statm").read_text().split()[1])

memory._SECONDS_BETWEEN_COLLECTIONS = 0.01
burst = [b"x" * size for size in [10_000] * 10_000]
peak, kept = pages(), burst.pop()
del burst
memory.start_collector()
while pages() > peak / 2:
    time.sleep(0.01)
"""


@pytest.mark.parametrize(
    "program", [_DROPS_AN_OLD_CYCLE, _DROPS_ALL_BUT_THE_END_OF_ITS_HEAP], ids=["python", "glibc"]
)
def test_the_collector_gives_back_what_would_be_kept(program):
    assert subprocess.run([sys.executable, "-c", program], timeout=PATIENCE).returncode == 0


def test_the_stand_in_memory_leaves_no_database_open():
    with in_memory(), MemoryRelay() as relay:
        relay.start()
        folder = str(relay.folder)
        assert _open_files(folder)

    assert _open_files(folder) == []


def _open_files(folder):
    targets = (str(link.resolve()) for link in Path("/proc/self/fd").iterdir())
    return [target for target in targets if target.startswith(folder)]
