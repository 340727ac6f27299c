"""`make demo` and `make cluster`."""

import os
import re
import signal
import sys
import tempfile
from pathlib import Path

import httpx
import pytest

from tests.stand.processes import Process
from tests.stand.reaper import family
from tests.stand.waiting import PATIENCE, wait_until


@pytest.fixture
def scratch():
    # Not tmp_path: it is too long for a socket's name, and closed to the servers' users.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def start_demo(request, scratch, tmp_path):
    def start(*flags):
        demo = Process(
            [sys.executable, "-m", "tests.stand.demo", *flags],
            tmp_path / "demo.log",
            end_signal=signal.SIGTERM,
            cwd=Path(__file__).parents[2],
            env=os.environ | {"TMPDIR": str(scratch)},
        )
        request.addfinalizer(demo.kill)
        return demo

    return start


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


@pytest.mark.long
def test_the_demo_plays_and_exits(start_demo, scratch):
    demo = start_demo("--exit")

    assert demo.wait(PATIENCE * 3) == 0, demo.log
    assert "The site has 8 posts and 0 duplicates" in demo.log
    assert "8 in MAX, and 1 in Telegram" in demo.log
    assert "Crossposts: 7 in" in demo.log
    assert not list(scratch.iterdir())


@pytest.mark.long
def test_the_cluster_demo_serves_what_it_prints_until_ctrl_c(start_demo, scratch):
    demo = start_demo("--cluster")
    wait_until(lambda: "Ctrl-C" in demo.log or not demo.alive, timeout=PATIENCE * 3)
    assert demo.alive, demo.log

    def get(name, path=""):
        address, *login = re.search(rf"{name} +(http\S+) *(\w*)[ /]*(\w*)", demo.log).groups()
        auth = tuple(login) if all(login) else None
        return httpx.get(address + path, auth=auth, timeout=PATIENCE, trust_env=False)

    assert "7:30" in get("Site").text
    assert get("Channels").text.count("<b>The herons are back</b>") == 2
    wait_until(lambda: len(get("Flower", "api/workers").json()) == 3, "three workers")

    started = family(demo.pid)
    assert demo.terminate(signal.SIGINT) == 0
    wait_until(lambda: not any(map(is_running, started)), "every process to end")
    assert not list(scratch.iterdir())
    assert "Traceback" not in demo.log
