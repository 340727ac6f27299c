"""The files in deploy/, checked by the real validators and against the real program."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from shared.settings.load import load_settings
from worker.cli.main import cli

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
PASSWORD = "p@ss/word"


def validate(program, *words, **environment):
    path = f"{ROOT}/.tools/compose/bin:{os.environ['PATH']}"
    found = shutil.which(program, path=path)
    assert found, f"{program} is missing; run deploy/install-validators.sh"
    environment |= {"PATH": path, "HOME": str(Path.home())}
    return subprocess.run([found, *words], env=environment, capture_output=True, text=True)


def compose(file, **environment):
    words = ["--env-file", os.devnull, "-f", DEPLOY / file, "config", "--format", "json"]
    return validate("docker-compose", *words, **environment)


def services_of(file):
    checked = compose(file, POSTGRES_PASSWORD=PASSWORD)
    assert (checked.returncode, checked.stderr) == (0, "")
    return json.loads(checked.stdout)["services"]


def instruction(name):
    return re.findall(rf"^{name} (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)[-1]


@pytest.mark.parametrize("file", ["compose.yaml", "compose.cluster.yaml"])
def test_compose_files_run_real_commands_and_publish_on_loopback_only(file):
    for service in services_of(file).values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        if build := service.get("build"):
            assert Path(build["context"], build["dockerfile"]) == DEPLOY / "Dockerfile"
            name, *words = service.get("command") or json.loads(instruction("CMD"))
            get_command(cli).commands[name].make_context(name, words)
            mounts = {volume["target"]: volume["source"] for volume in service["volumes"]}
            settings_file = f"{instruction('WORKDIR')}/pressrelay.toml"
            assert mounts[settings_file] == str(ROOT / "pressrelay.toml")


def test_the_embedded_database_is_on_a_volume():
    (service,) = services_of("compose.yaml").values()
    kinds = {volume["target"]: volume["type"] for volume in service["volumes"]}
    assert kinds[instruction("WORKDIR")] == "volume"


def test_the_cluster_migrates_first_and_its_workers_can_be_scaled(monkeypatch, tmp_path):
    services = services_of("compose.cluster.yaml")
    for role in ("ingest", "worker", "beat", "flower"):
        waits_for = services[role]["depends_on"]["migrate"]["condition"]
        assert waits_for == "service_completed_successfully"
    worker, postgres = services["worker"], services["postgres"]
    assert not {"ports", "container_name"} & worker.keys()
    assert [volume["type"] for volume in postgres["volumes"]] == ["volume"]
    assert worker["environment"]["PGPASSWORD"] == PASSWORD
    assert postgres["environment"]["POSTGRES_PASSWORD"] == PASSWORD

    monkeypatch.chdir(tmp_path)
    for name, value in worker["environment"].items():
        monkeypatch.setenv(name, value)
    assert load_settings().broker_url.get_secret_value().startswith("redis://redis:")


def test_the_cluster_has_no_default_database_password():
    checked = compose("compose.cluster.yaml")
    assert checked.returncode != 0
    assert "POSTGRES_PASSWORD" in checked.stderr


def test_the_images_health_check_follows_the_relay(make_relay):
    relay = make_relay()
    _, *words = json.loads(instruction("HEALTHCHECK").partition(" CMD ")[2])
    environment = {"PRESSRELAY_HTTP__LISTEN": relay.settings["http"]["listen"]}

    def check():
        return subprocess.run([sys.executable, *words], env=environment, capture_output=True)

    assert check().returncode == 1
    relay.start()
    assert check().returncode == 0
    assert int(instruction("USER")) > 0


@pytest.mark.parametrize("unit", ["pressrelay.service", "pressrelay@.service"])
def test_systemd_accepts_the_units_and_finds_them_confined(unit, tmp_path):
    # The validator wants the program to exist.
    text = (DEPLOY / "systemd" / unit).read_text()
    (tmp_path / unit).write_text(text.replace("/opt/pressrelay", sys.prefix))
    instance = tmp_path / unit.replace("@", "@worker")

    checked = validate("systemd-analyze", "verify", instance)
    assert checked.returncode == 0, checked.stderr
    # A misspelt key is only a warning, among others about the machine's own units.
    assert "pressrelay" not in checked.stderr
    exposure = validate("systemd-analyze", "security", "--offline=yes", "--threshold=20", instance)
    assert exposure.returncode == 0, exposure.stdout + exposure.stderr


@pytest.mark.parametrize("unit", ["pressrelay.service", "pressrelay@.service"])
@pytest.mark.parametrize("codes", ["0", "1 0", "2", "1 1 1"])
def test_a_reload_waits_for_a_relay_that_is_starting_but_not_for_wrong_settings(unit, codes):
    text = (DEPLOY / "systemd" / unit).read_text().replace("\\\n", " ").replace("$$", "$")
    *shell, script = shlex.split(re.search(r"^ExecReload=(.*)", text, re.MULTILINE)[1])
    stand_ins = "sleep() { :; }; answer() { read -r next; echo $next; return $next; }; "
    script = stand_ins + script.replace("/opt/pressrelay/bin/pressrelay", "answer")

    answers = "\n".join([*codes.split(), "9"])
    done = subprocess.run([*shell, script], input=answers, capture_output=True, text=True)

    assert (done.stdout.split(), done.returncode) == (codes.split(), int(codes[-1]))
