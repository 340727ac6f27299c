"""Each cause is really brought about. One run shows many, on several sites and chats."""

import re
import sqlite3
from contextlib import ExitStack, closing

import httpx
import pytest

from tests.stand.max import Max
from tests.stand.proxy import FaultProxy
from tests.stand.waiting import wait_until

PLUGIN = """
$site = $_SERVER['HTTP_X_SITE'] ?? '';
if ($site === 'off_for_user')
    add_filter('wp_is_application_passwords_available_for_user', '__return_false');
if (str_starts_with($site, 'passwords_off'))
    add_filter('wp_is_application_passwords_available', '__return_false');
if ($site === 'no_api') remove_action('parse_request', 'rest_api_loaded');
$is_telling = in_array($site, ['telling', 'off_for_user', 'passwords_off_telling']);
if ($is_telling) add_filter('rest_authentication_errors', function ($result) {
    unset($GLOBALS['current_user']);
    wp_get_current_user();
    return $result;
}, 1);
if ($site === 'hidden_users') add_filter('rest_endpoints', fn($all) => array_filter(
    $all, fn($route) => !str_starts_with($route, '/wp/v2/users'), ARRAY_FILTER_USE_KEY));
if ($site === 'members_only') add_filter('rest_authentication_errors', fn($result) =>
    is_user_logged_in() ? $result : new WP_Error('rest_login', 'No.', ['status' => 401]));
"""


class Diagnosis:
    """Doctor's output by section: each finding as one text, with its hints."""

    def __init__(self, result):
        self.text = result.stdout
        self.sections = {}
        for block in result.stdout.strip().split("\n\n")[:-1]:
            title, *findings = re.split(r"\n  (?=\S)", block)
            self.sections[title.partition(" (")[0].removeprefix("Site ")] = findings

    def has(self, section, verdict, *words):
        findings = [f for f in self.sections[section] if f.startswith(verdict)]
        assert any(all(word in f for word in words) for f in findings), self.text
        return True

    def failures(self, section):
        return [finding for finding in self.sections[section] if finding.startswith("FAIL")]


def doctor(relay, code=1):
    return Diagnosis(relay.command("doctor", code=code))


@pytest.fixture
def site_named(wordpress):
    """Gives a proxy, through which the one site behaves as PLUGIN says for that name."""
    wordpress.add_plugin(PLUGIN)
    with ExitStack() as stack:

        def make(name, strip=None):
            def change(request):
                del request.headers[strip or "X-Site"]
                request.headers["X-Site"] = name

            proxy = stack.enter_context(FaultProxy(wordpress.url))
            proxy.on(times=None).rewrite_request(change)
            return proxy.url

        yield make


def set_webhook(telegram, url, **params):
    address = f"{telegram.url}/bot{telegram.token}/setWebhook"
    httpx.post(address, json={"url": url, **params}, trust_env=False).raise_for_status()


def test_a_sound_setup_passes_and_nothing_changes(relay, wordpress, proxy, telegram, channel):
    news = wordpress.create_category("News & views")
    relay.configure_mirror(category_ids_by_hashtag={"news": [news.id]}, author_id=3)
    relay.configure(
        telegram={"alert_chat": telegram.add_chat(type="private", title="Owner").id},
        announce=[{"site": "blog", "messenger": "telegram", "chat": "@the_channel"}],
    )
    channel.post("Waiting")

    found = doctor(relay, code=0)

    assert found.has("blog", "ok", "editor (editor)")
    assert found.has("blog", "ok", "News & views")
    assert found.has("blog", "ok", "author 3")
    assert found.has("Telegram", "ok", 'send alerts to "Owner"')
    assert found.has("The relay", "note", "pressrelay run")
    assert proxy.writes() == []
    assert {name for name, _ in telegram.calls} == {
        *("getMe", "getChat", "getChatMember", "getWebhookInfo")
    }
    assert [path.name for path in relay.folder.iterdir()] == ["pressrelay.toml"]


def test_what_keeps_a_site_from_being_reached_or_logged_in_to(
    make_relay, wordpress, proxy, site_named, max_api
):
    proxy.on(times=None).answer(301, "", {"Location": "https://new.example/index.php?rest_route=/"})
    relay, editor = make_relay(), wordpress.settings()
    by_plugin = ("passwords_off", "no_api", "hidden_users", "members_only")
    by_plugin += ("off_for_user", "passwords_off_telling")
    wrong = {"application_password": "aaaa bbbb cccc dddd eeee ffff"}
    sites = {name: editor | {"url": site_named(name)} for name in by_plugin} | {
        "down": editor | {"url": f"http://127.0.0.1:{relay.free_port()}"},
        "wrong_folder": editor | {"url": f"{wordpress.url}/wp-includes"},
        "moved": editor | {"url": proxy.url},
        "wrong_password": editor | wrong,
        "unknown_user": editor | {"username": "nobody"},
        "stripped": editor | {"url": site_named("plain", strip="Authorization")},
        "login_password": editor | {"application_password": "correct horse"},
        "telling": editor | wrong | {"url": site_named("telling")},
        "closed": {"url": site_named("members_only")},
    }
    wordpress.set_home(sites["no_api"]["url"])
    relay.configure(
        sites=sites,
        telegram={"token": "1:unused"},
        max=max_api.settings() | {"token": "a-revoked-token"},
        announce=[{"site": "closed", "messenger": "telegram", "chat": 1}],
    )

    found = doctor(relay)

    assert found.has("down", "FAIL", "cannot connect", "mistyped")
    assert found.has("moved", "FAIL", "redirects to https://new.example\n")
    assert found.has("no_api", "FAIL", "no WordPress REST API", "security plugin")
    assert found.has("wrong_folder", "FAIL", "no WordPress REST API", "front page")
    assert found.has("passwords_off", "FAIL", "application passwords are off", "HTTPS")
    assert found.has("passwords_off_telling", "FAIL", "application passwords are off on this")
    assert found.has("off_for_user", "FAIL", "application passwords are off for editor")
    for alike in ("wrong_password", "unknown_user", "stripped"):
        assert found.has(alike, "FAIL", "revoked", "username is wrong", "Authorization header")
    assert found.has("login_password", "FAIL", "not an application password")
    assert found.has("telling", "FAIL", "The application password is wrong")
    assert found.has("hidden_users", "note", "the login works")
    assert found.has("members_only", "ok", "logged in")
    assert found.has("closed", "FAIL", "set username and application_password")
    assert found.has("Telegram", "FAIL", "cannot connect", "proxy_url")
    assert found.has("MAX", "FAIL", "does not know this token")


def test_what_a_route_needs_of_its_site(relay, wordpress, channel):
    wordpress.php("(new WP_User(1))->set_role('subscriber');")
    wordpress.php("(new WP_User(2))->add_cap('upload_files', false);")
    news = wordpress.create_category("News")
    author = wordpress.settings("author")
    cases = {
        "subscriber": (wordpress.settings("admin"), {}),
        "contributor": (wordpress.settings("contributor"), {}),
        "no_uploads": (wordpress.settings("editor"), {"post_type": "page", "category_ids": [1]}),
        "author": (author, {"category_ids": [news.id], "author_id": 3}),
        "pages": (author, {"post_type": "page"}),
        "recipes": (author, {"post_type": "recipe"}),
        "ghost": (author, {"author_id": 999}),
        "categories": (
            author,
            {"category_ids": [news.id, 70001], "category_ids_by_hashtag": {"sport": [70002]}},
        ),
    }
    relay.configure(
        sites={name: site for name, (site, _) in cases.items()},
        mirror=[{"chat": channel.id, "site": name} | route for name, (_, route) in cases.items()],
        announce=[
            {"site": "blog", "messenger": "telegram", "chat": 1, "post_types": ["event"]}
            | {"include_categories": ["NEWS", news.id, "nwes"], "exclude_categories": [70003]}
        ],
    )

    found = doctor(relay)

    assert found.has("subscriber", "FAIL", "may not write", "Author or Editor role")
    assert found.has("contributor", "FAIL", "may not publish", "upload files", "too weak")
    assert found.has("no_uploads", "FAIL", "may not upload files\n")
    assert found.has("no_uploads", "FAIL", "pages have no categories")
    assert found.failures("author") == []
    assert found.has("pages", "FAIL", "may not write pages", "the Editor role")
    assert found.has("recipes", "FAIL", "no post type 'recipe'", "show_in_rest")
    assert found.has("ghost", "FAIL", "author_id 999 is no user")
    assert found.has("ghost", "FAIL", "another author_id", "the Editor role")
    unknown = "70001 in category_ids, 70002 in category_ids_by_hashtag.sport\n"
    assert found.has("categories", "FAIL", unknown, f"{news.id} (News)")
    assert found.has("blog", "FAIL", "no post type 'event'")
    assert found.has("blog", "FAIL", "unknown categories: nwes, 70003\n")


def test_what_the_bot_needs_of_each_chat_and_a_webhook_in_the_way(relay, telegram):
    def chat(title, status, name=None, type="channel", **rights):
        added = telegram.add_chat(name, title=title, type=type)
        added.set_bot(status, queue=False, **rights)
        return added.id

    mute, kicked = chat("Mute", "administrator", can_post_messages=False), chat("Gone", "kicked")
    mirrored = [mute, kicked, "@misspelt", chat("Plain", "member"), chat("Open", "left", "open")]
    mirrored.append(chat("Talk\x1b[2J", "member", type="supergroup"))
    relay.configure(
        mirror=[{"chat": chat, "site": "blog"} for chat in mirrored],
        announce=[{"chat": mute, "site": "blog", "messenger": "telegram"}],
        telegram={"alert_chat": 4242},
    )
    set_webhook(telegram, "https://other.example/its-secret")

    found = doctor(relay)

    assert found.has("Telegram", "ok", 'can mirror "Mute"')
    assert found.has("Telegram", "FAIL", 'may not post in "Mute"', "Post messages")
    assert found.has("Telegram", "FAIL", str(kicked), "kicked", "add @relay_bot")
    assert found.has("Telegram", "FAIL", "@misspelt: chat not found")
    assert found.has("Telegram", "FAIL", 'not an administrator of "Plain"')
    assert found.has("Telegram", "FAIL", 'not an administrator of "Open"')
    assert found.has("Telegram", "FAIL", 'does not see the messages of "Talk')
    assert found.has("Telegram", "FAIL", "alerts to 4242", "press Start")
    assert found.has("Telegram", "FAIL", "webhook at other.example", "deleteWebhook")
    assert "its-secret" not in found.text
    assert "\x1b" not in found.text
    assert telegram.updates.webhook


def test_what_max_needs(relay):
    with Max(tls=True) as max_api:
        titles = ("Fine", "Member", "Mute", "Left", "No deleting")
        fine, member, mute, left, keeper = (max_api.add_chat(title=title) for title in titles)
        member.is_admin = left.is_member = False
        mute.permissions = ["read_all_messages"]
        keeper.permissions = ["read_all_messages", "post_edit_delete_message"]
        fine.permissions = ["post_edit_delete_message", "edit_message", "delete_message"]
        route = {"site": "blog", "messenger": "max"}
        routes = [route | {"chat": chat} for chat in (fine.id, member.id, mute.id, left.id, -5)]
        routes[0] |= {"retract": True, "sync_edits": True}
        routes.append(route | {"chat": keeper.id, "retract": True})
        relay.configure(max=max_api.settings(), announce=routes)

        found = doctor(relay)
        assert found.has("MAX", "ok", 'can announce in "Fine"')
        assert found.has("MAX", "FAIL", 'not an administrator of "Member"')
        assert found.has("MAX", "FAIL", 'may not post in "Mute"')
        assert found.has("MAX", "FAIL", f"{left.id}: chat.denied", "add @relay_bot")
        assert found.has("MAX", "FAIL", "-5: chat.not.found")
        assert found.has("MAX", "FAIL", 'may not delete (for retract) in "No deleting"')
        assert {(method, path == "/updates") for method, path, *_ in max_api.calls} == {
            ("GET", False)
        }

        relay.configure(max={"ca_file": None}, sites={"blog": {"url": max_api.url}})
        found = doctor(relay)
        assert found.has("MAX", "FAIL", "does not trust", "Russian Trusted Root CA", "max.ca_file")
        assert found.has("blog", "FAIL", "CERTIFICATE_VERIFY_FAILED", "renew it")


def test_a_running_relay_is_seen_and_not_disturbed_and_a_stopped_one_is_missed(
    relay, telegram, channel, wordpress
):
    relay.configure(worker={"publication_lease_seconds": 30})
    process = relay.start()
    channel.post("Hello")
    wordpress.wait_for_posts()

    found = doctor(relay, code=0)
    assert found.has("The relay", "ok", "a worker is running")
    assert found.has("The relay", "ok", "a beat is running")
    assert "not_receiving" not in process.log

    set_webhook(telegram, "https://other.example/")
    process.wait_for_log("not_receiving")
    assert doctor(relay).has("The relay", "FAIL", "gets no updates", "Conflict")

    process.kill()
    relay.configure(worker={"publication_lease_seconds": 0.01}, telegram={"token": "1:revoked"})
    found = doctor(relay)
    assert found.has("The relay", "FAIL", "no worker is running, last seen", "pressrelay run")
    assert found.has("The relay", "FAIL", "no beat is running")
    assert found.has("Telegram", "FAIL", "does not know this token", "@BotFather")
    assert found.failures("blog") == []


def test_a_webhook_that_telegram_cannot_deliver_to_and_a_later_releases_database(
    relay, telegram, channel
):
    relay.use_webhook(register=True)
    file = relay.folder / "pressrelay.db"
    file.touch()
    found = doctor(relay, code=0)
    assert found.has("Telegram", "note", "registers its webhook when it starts")
    assert found.has("The relay", "note", "will be upgraded")

    set_webhook(telegram, f"{relay.url}/webhooks/telegram")
    channel.post("Nobody listens")
    wait_until(lambda: len(telegram.updates.webhook_replies) > 1)
    with closing(sqlite3.connect(file)) as database:
        database.execute("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    found = doctor(relay)
    assert found.has("Telegram", "FAIL", "cannot deliver", "Connection refused")
    assert found.has("The relay", "FAIL", "newer pressrelay")


def test_the_parts_of_a_cluster(make_relay, postgres, postgres_url, redis):
    relay = make_relay({"database_url": postgres_url, "broker_url": redis.url})
    relay.configure(worker={"publication_lease_seconds": 60})
    found = doctor(relay)
    assert found.has("The relay", "FAIL", "schema", "pressrelay migrate")
    assert found.has("The broker", "ok", "the broker answers")

    relay.command("migrate")
    worker = relay.start("worker")
    worker.wait_for_log("worker.ready")
    found = doctor(relay)
    assert found.has("The relay", "ok", "a worker is running")
    assert found.has("The relay", "FAIL", "no beat is running, never seen", "pressrelay beat")
    assert len(found.failures("The relay")) == 1

    worker.kill()
    redis.stop()
    postgres.stop()
    found = doctor(relay)
    assert found.has("The relay", "FAIL", "cannot use the database", "Start PostgreSQL")
    assert found.has("The broker", "FAIL", "cannot use the broker", "Start Redis")
