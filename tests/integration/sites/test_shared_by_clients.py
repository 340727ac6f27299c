"""Two clients have given one site a name each."""

from contextlib import closing

import pytest
import tomli_w

from shared.settings.load import load_settings
from tests.helpers.client_files import write_client
from worker.engine.relay import Relay
from worker.engine.views import client_view
from worker.health.client_alerts import clients_copies
from worker.health.problem import Level, Problem
from worker.health.status import list_items


@pytest.mark.quick
def test_a_skipped_twin_does_not_name_the_other_clients_site_or_item(relay, channel, wordpress):
    (relay.folder / "clients").mkdir()
    for name in ("acme", "zebra"):
        tables = {
            "sites": {name: wordpress.settings()},
            "mirror": [{"chat": channel.id, "site": name}],
        }
        (relay.folder / "clients" / f"{name}.toml").write_text(tomli_w.dumps(tables))
    relay.configure(include=["clients/*.toml"], sites=None, mirror=None)
    relay.submit(channel.post("Hello", queue=False))

    [skipped] = relay.list("skipped")
    assert skipped["reason"] == "the same site has it already, under another name in the settings"
    assert len(wordpress.posts()) == 1


@pytest.fixture
def desks(relay, telegram, wordpress):
    """Each has a channel, and a post from it. Returns the clients' files."""
    files, updates = {}, []
    for number, name in enumerate(("acme", "zebra")):
        chat = telegram.add_chat(id=-1005 - number)
        tables = {
            "sites": {name: wordpress.settings()},
            "mirror": [{"chat": chat.id, "site": name}],
        }
        tables["telegram"] = {"alert_chat": 1 + number}
        files[name] = write_client(relay, name, tables)
        updates.append(chat.post(f"News of {name}", queue=False))
    relay.configure(sites=None, mirror=None)
    relay.submit(updates)
    return files


@pytest.mark.quick
@pytest.mark.parametrize("wrong", ["[half", "[sites.zebra]", "[[mirror]]\nchat=9\nsite='acme'"])
def test_a_wrong_file_hides_no_other_client_and_moves_no_records(relay, desks, wrong):
    good = desks["zebra"].read_text()
    desks["zebra"].write_text(wrong)

    assert "zebra.toml is wrong" in relay.status()["problems"][0]
    assert "zebra.toml" in relay.command("list").stderr
    assert [item["title"] for item in relay.list()] == ["News of acme"]
    relay.command("pause", "acme", code=2)

    desks["zebra"].write_text(good)
    assert sorted(item["site"] for item in relay.list()) == ["acme", "zebra"]
    relay.config_path.write_text("unknown = 1\n" + relay.config_path.read_text())
    relay.command("status", code=2)


@pytest.mark.quick
def test_a_client_is_not_shown_the_records_of_one_that_has_left_its_site(relay, desks):
    def seen_by_acme(route):
        whole = Relay(load_settings(relay.config_path))
        problem = Problem(Level.URGENT, "A post failed", cause=f"failed:{route}:", routes=(route,))
        with closing(whole.database):
            titles = sorted(item["title"] for item in list_items(client_view(whole, "acme"), None))
            return titles, len(list(clients_copies(whole, [problem])))

    desks["zebra"].unlink()
    assert {item["site"] for item in relay.list()} == {"acme"}
    assert seen_by_acme("mirror:acme:-1006") == (["News of acme"], 0)

    text = desks["acme"].read_text()
    desks["acme"].write_text(text.replace("sites.acme", "sites.shop").replace('"acme"', '"shop"'))
    assert {item["site"] for item in relay.list()} == {"shop"}
    assert seen_by_acme("mirror:shop:-1006") == (["News of acme"], 0)

    desks["acme"].write_text(desks["acme"].read_text().replace("-1005", "-1006"))
    assert seen_by_acme("mirror:shop:-1006") == (["News of acme", "News of zebra"], 1)
