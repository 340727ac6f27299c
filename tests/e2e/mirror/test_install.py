"""Installed outside the checkout, with no development tools, it migrates and mirrors."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.version import Version

ROOT = Path(__file__).parents[3]


def run(*words, cwd):
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def uv():
    return shutil.which("uv") or ROOT / ".tools/bin/uv"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The project as it is now, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("alembic", "deploy", "shared", "worker"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in filter(Path.is_file, ROOT.iterdir()):
        if not path.name.startswith(("pressrelay.toml", "pressrelay.db", ".git")):
            shutil.copy(path, folder)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    commit(folder)
    return folder


def commit(folder):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    words = ["-c", "commit.gpgsign=false", "commit", "--allow-empty", "-m", "All"]
    run("git", *author, *words, cwd=folder)


def test_the_version_grows_with_each_commit_and_needs_no_history(uv, repository, tmp_path):
    def version():
        run(uv, "build", "--wheel", "--clear", "--out-dir", tmp_path / "built", cwd=clone)
        [wheel] = (tmp_path / "built").glob("*.whl")
        return Version(Version(wheel.name.split("-")[1]).public)

    clone = tmp_path / "clone"
    run("git", "clone", "--depth", "1", repository.as_uri(), clone, cwd=tmp_path)
    first = version()
    run("git", "update-ref", "refs/tags/backup-2026", "HEAD", cwd=clone)
    commit(clone)
    second = version()
    shutil.rmtree(clone / ".git")

    assert Version("0.1.0") < version() < first < second < Version("0.1.1")


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_an_installed_copy_migrates_and_mirrors(
    source, uv, repository, tmp_path, relay, channel, wordpress
):
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        # By way of the source distribution, so that this is checked too.
        run(uv, "build", "--out-dir", tmp_path, cwd=repository)
        [package] = tmp_path.glob("*.whl")
    run(uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(uv, "pip", "install", "--python", "env/bin/python", package, cwd=tmp_path)
    assert not (tmp_path / "env/bin/pytest").exists()
    relay.executable = tmp_path / "env/bin/pressrelay"
    relay.env["PYTHONPATH"] = ""

    assert "up to date" in relay.command("migrate").stdout
    channel.photo("Installed")
    relay.start()

    assert [post.title for post in wordpress.wait_for_posts(1)] == ["Installed"]
    assert relay.stop() == [0]
