"""New settings reach a running relay."""

import gc
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from shared.settings.load import load_settings
from tests.helpers.client_files import write_client
from tests.helpers.cluster import (  # noqa: F401
    CONSOLE_PASSWORD,
    migrated_cluster,
    public_titles,
    redis_with_password,
    start_roles,
    stop_together,
)
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until
from worker.engine.relay import Relay
from worker.ingest.updates import receive


def acme_settings(acme, site, name="acme"):
    return {
        "telegram": {"accounts": {name: acme.settings()}},
        "sites": {"acme": site.settings()},
        "mirror": [{"chat": "@acme_news", "site": "acme", "account": name}],
    }


@pytest.mark.quick
def test_a_client_comes_and_goes_and_the_other_notices_nothing(
    relay, channel, telegram, wordpress, acme, second_wordpress
):
    news = acme.add_chat("acme_news", id=-1009)
    relay.configure(include=["clients/*.toml"])
    process = relay.start()
    channel.post("Before")
    relay.settle()

    file = write_client(relay, "acme", acme_settings(acme, second_wordpress))
    assert "has reloaded" in relay.command("reload").stdout
    news.post("First")
    second_wordpress.wait_for_posts(1)

    acme.token = "777:a-new-token"
    news.post("Second")
    write_client(relay, "acme", acme_settings(acme, second_wordpress, "renamed"))
    relay.command("reload")
    second_wordpress.wait_for_posts(2)

    file.unlink()
    relay.command("reload")
    time.sleep(2)
    unheard = news.post("Third")
    channel.post("After")
    relay.settle()
    assert not acme.is_confirmed(unheard)
    assert public_titles(second_wordpress) == ["First", "Second"]
    assert public_titles(wordpress) == ["After", "Before"]
    began = [line for line in process.log.splitlines() if "telegram.polling" in line]
    assert len([line for line in began if "account" not in line]) == 1


@pytest.mark.quick
def test_a_corrected_secret_file_ends_the_backoff(relay, channel, wordpress):
    password, file = relay.settings["sites"]["blog"]["application_password"], relay.folder / "key"
    file.write_text("a wrong password")
    site = {"application_password": None, "application_password_file": "key"}
    slow = {"sweep_seconds": 2, "media_group_wait_seconds": 2, "publication_lease_seconds": 60}
    relay.configure(sites={"blog": site}, worker=slow)
    relay.start()
    channel.post("Hello")
    time.sleep(150)
    assert not wordpress.posts()

    file.write_text(password)
    relay.command("reload")
    time.sleep(3)
    assert public_titles(wordpress) == ["Hello"]


@pytest.mark.quick
def test_a_first_announce_route_gets_its_sweep(relay, wordpress, telegram):
    chat = telegram.add_chat(id=-1005)
    relay.start()
    relay.configure(announce=[{"site": "blog", "messenger": "telegram", "chat": chat.id}])
    relay.command("reload")
    time.sleep(10)
    wordpress.create_post("An article", "Its text.")
    chat.wait_for_messages(1)


@pytest.mark.quick
def test_wrong_settings_are_refused_and_fixed_ones_are_named(
    relay, channel, wordpress, acme, second_wordpress
):
    assert "no relay runs" in relay.command("reload", code=1).stderr
    file = write_client(relay, "acme", {"sites": {"acme": second_wordpress.settings()}})
    relay.start()
    good = file.read_text()

    file.write_text("[sites.acme]\nurll = 1")
    assert "acme.toml: sites.acme.urll: unknown" in relay.command("reload", code=2).stderr
    file.write_text("")
    assert "acme.toml is empty" in relay.command("reload", code=2).stderr
    assert "acme.toml is empty" in relay.command("status", code=None).stdout
    channel.post("Hello")
    wordpress.wait_for_posts(1)

    file.write_text(good)
    relay.configure(http={"listen": "127.0.0.1:9"}, worker={"concurrency": 2})
    relay.configure_mirror(status="draft")
    assert "Restart it for http.listen, worker.concurrency" in relay.command("reload").stdout
    [problem] = relay.status()["problems"]
    assert "to apply http.listen" in problem
    channel.post("A draft")
    wordpress.wait_for_posts(1, status="draft")

    relay.stop()
    assert "no relay runs" in relay.command("reload", code=1).stderr


@pytest.mark.quick
def test_an_attempt_keeps_its_settings_while_its_site_is_renamed(relay, channel, proxy, wordpress):
    relay.start()
    channel.post("Before")
    relay.settle()
    creating = proxy.on("POST", "/wp/v2/posts").hold_reply()
    channel.photo("During")
    creating.wait_held()

    relay.configure(sites={"blog": None, "news": relay.settings["sites"]["blog"]})
    relay.configure_mirror(site="news", status="draft")
    relay.command("reload")
    creating.release()
    channel.post("After")
    relay.settle()

    posts = sorted((post.title, post.status) for post in wordpress.posts())
    assert posts == [("After", "draft"), ("Before", "publish"), ("During", "publish")]
    assert len(wordpress.media()) == 1
    assert {item["site"] for item in relay.list()} == {"news"}


@pytest.mark.quick
def test_processes_that_reload_one_after_the_other_lose_nothing(
    relay, channel, telegram, wordpress
):
    relay.start()
    channel.post("Before")
    relay.settle()
    late_ingest = Relay(load_settings(relay.config_path))
    relay.configure(sites={"blog": None, "news": relay.settings["sites"]["blog"]})
    relay.configure_mirror(site="news")
    relay.command("reload")
    time.sleep(1)
    receive(late_ingest, channel.post("Under the old name", queue=False))
    wordpress.wait_for_posts(2)

    other = telegram.add_chat(id=-1005)
    relay.configure(mirror=[*relay.settings["mirror"], {"chat": other.id, "site": "news"}])
    receive(Relay(load_settings(relay.config_path)), other.post("Too early", queue=False))
    wait_until(lambda: relay.list("failed"))
    relay.command("reload")
    wordpress.wait_for_posts(3)
    assert public_titles(wordpress) == ["Before", "Too early", "Under the old name"]


def test_a_replaced_client_is_closed_when_its_last_attempt_ends(make_relay):
    sites = {name: {"url": f"https://{name}.example"} for name in ("same", "moved")}
    stand = make_relay({"sites": sites})
    relay = Relay(load_settings(stand.config_path))
    attempt, same = relay.snapshot(), relay.site_reader("same")
    pool = attempt.wordpress("moved").http._client

    stand.configure(sites={"moved": {"url": "https://new.example"}})
    relay.use(load_settings(stand.config_path))

    assert relay.site_reader("same") is same
    urls = [each.wordpress("moved").url for each in (attempt, relay)]
    assert (urls, pool.is_closed) == (["https://moved.example", "https://new.example"], False)
    del attempt
    gc.collect()
    assert pool.is_closed


def test_sighup_cuts_no_request_and_makes_room_for_new_clients(
    relay, channel, wordpress, second_wordpress, second_proxy, telegram
):
    relay.use_webhook()
    relay.configure(worker={"concurrency": 1, "request_timeout_seconds": 300})
    process = relay.start()
    process.wait_for_log("worker.ready")

    def reload():
        before = process.log.count("settings.re")
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: process.log.count("settings.re") > before)

    second_proxy.on(times=ALWAYS).hold()
    chats = [telegram.add_chat(id=-2000 - number) for number in range(15)]
    for chat in chats:
        name, site = f"c{chat.id}", second_wordpress.settings(url=f"{second_proxy.url}/{-chat.id}")
        write_client(
            relay, name, {"sites": {name: site}, "mirror": [{"chat": chat.id, "site": name}]}
        )
    relay.configure(http={"console_password": "a new password"})
    updates = [channel.post(f"Post {number}", queue=False) for number in range(10)]
    with ThreadPoolExecutor(1) as pool:
        answers = pool.map(relay.webhook, updates)
        reload()
        assert {answer.status_code for answer in answers} == {200}
    assert relay.http.get(relay.url, auth=("admin", "a new password")).status_code == 200

    for chat in chats:
        relay.webhook(chat.post("It hangs", queue=False))
    wait_until(lambda: second_proxy.in_flight >= len(chats))
    relay.config_path.write_text("[half")
    reload()
    relay.webhook(channel.post("Last", queue=False))
    wordpress.wait_for_posts(11)
    assert "is not valid TOML" in process.log
    assert process.log.count("worker.ready") == 1
    process.kill()


def test_sighup_does_not_end_a_role_that_is_starting(make_relay):
    relay = make_relay({"http": {"console_password_file": "password"}})
    os.mkfifo(file := relay.folder / "password")
    process = relay.start(wait=False)
    # This opens once the role reads its settings, and holds it there.
    with file.open("w") as pipe:
        process.send_signal(signal.SIGHUP)
        file.unlink()
        file.write_text("a new password")
        pipe.write("a password")
    process.wait_for_log("settings.reloaded")
    process.kill()


@pytest.mark.slow
def test_the_command_reaches_every_role_of_a_cluster(cluster, channel, telegram, wordpress):
    routes = cluster.settings["mirror"]
    cluster.configure(mirror=[])
    roles = start_roles(cluster, "ingest", "celery worker", "beat", "flower")
    _, worker, _, flower = roles

    cluster.configure(mirror=routes, http={"console_password": "a new password"})
    cluster.use_webhook(register=True)
    answers = cluster.command("reload").stdout.splitlines()

    assert [line.split()[0] for line in answers if "has reloaded" in line].count("worker") == 1
    assert sorted(line.split()[0] for line in answers) == ["beat", "flower", "ingest", "worker"]
    for password, status in ((CONSOLE_PASSWORD, 401), ("a new password", 200)):
        assert cluster.http.get(flower.url, auth=("admin", password)).status_code == status
    wait_until(lambda: telegram.updates.webhook)
    channel.post("Hello")
    wordpress.wait_for_posts(1)
    for role in roles:
        role.send_signal(signal.SIGHUP)
        wait_until(lambda role=role: role.log.count("settings.reloaded") == 2)
    assert worker.log.count("worker.ready") == 1
    assert stop_together(roles) == [0] * 4
    cluster.command("reload", code=1)
