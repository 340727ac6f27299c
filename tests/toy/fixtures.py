import pytest
from pydantic import create_model

from shared.destinations.registry import DESTINATIONS
from shared.settings import load
from tests.toy.pager.destination import PagerDestination, PagerSettings
from tests.toy.server import MemoryPager, Pager


@pytest.fixture
def pager(request, kinds, monkeypatch):
    """The service, with its destination registered in this process."""
    table = (PagerSettings, PagerSettings())
    monkeypatch.setitem(DESTINATIONS, "pager", PagerDestination)
    monkeypatch.setattr(
        load, "Settings", create_model("Paged", __base__=load.Settings, pager=table)
    )
    with (MemoryPager if "clock" in request.fixturenames else Pager)() as server:
        yield server


@pytest.fixture
def pager_proxy(kinds, pager):
    with kinds.proxy(pager.url) as proxy:
        yield proxy
