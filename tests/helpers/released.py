"""Runs the released version, as it was."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from shared.store.schema import is_current
from tests.helpers.database import database_of

FORMAT_1 = "a94f86b4040f2681c623e2bfad672bc16f196ebd"


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Its source, taken from the repository's history."""
    folder = tmp_path_factory.mktemp("released")
    archive = ["git", "archive", FORMAT_1, "shared", "worker", "alembic", "deploy"]
    files = subprocess.check_output(archive, cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
    return folder


@contextmanager
def before_the_upgrade(relay, released):
    relay.env["PYTHONPATH"] = str(released)
    relay.configure(worker={"article_wait_seconds": None})
    relay.command("migrate")
    with database_of(relay) as database:
        assert not is_current(database)
    yield
    del relay.env["PYTHONPATH"]
    relay.configure(worker={"article_wait_seconds": 0})
    relay.command("migrate")
