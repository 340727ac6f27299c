"""Two clients that share a bot and a channel. Every name of the second holds the word "zebra"."""

import time
from functools import cache

import tomli_w

from shared.core.passwords import hash_password
from shared.core.reasons import ReasonCode
from shared.store.alarms import Alarm
from shared.store.mirror.ledger_tables import Upload
from shared.store.outbox.tables import Channel
from shared.store.reloads import REPORT
from shared.store.tables import AttemptRecord, KeyValue, RouteState
from tests.helpers.health import PASSWORD, store, store_announcements, store_publications
from worker.health.problem import ALERT_PROBLEM

USER_PASSWORD = "чайка над морем"
SHARED_CHAT = -1005550000001
ACME_MIRROR, ZEBRA_MIRROR = "mirror:shop:-1001111111111", "mirror:zebra-site:-1002222222222"
ACME_ANNOUNCE = f"announce:shop:telegram:{SHARED_CHAT}"
ZEBRA_ANNOUNCE = f"announce:zebra-site:telegram:{SHARED_CHAT}"


@cache
def user_hash():
    return hash_password(USER_PASSWORD)


def write_client(relay, name, mirror, **roles):
    """Nothing listens at its site's address."""
    _, site, chat = mirror.split(":")
    url = f"http://127.0.0.1:{relay.free_port()}/{site}"
    tables = {
        "sites": {site: {"url": url, "username": "relay", "application_password": "never asked"}},
        "mirror": [{"chat": int(chat), "site": site}],
        "announce": [{"site": site, "messenger": "telegram", "chat": SHARED_CHAT}],
        "users": {user: {"password_hash": user_hash(), "role": r} for user, r in roles.items()},
    }
    (relay.folder / "clients").mkdir(exist_ok=True)
    (relay.folder / "clients" / f"{name}.toml").write_text(tomli_w.dumps(tables), "utf-8")


def configure_clients(relay, telegram):
    write_client(relay, "acme", ACME_MIRROR, anna="operator", vera="viewer")
    write_client(relay, "zebra", ZEBRA_MIRROR, zebra_boss="operator")
    relay.configure(
        include=["clients/*.toml"],
        telegram=telegram.settings() | {"alert_chat": telegram.add_chat(type="private").id},
        http={"console_password": PASSWORD},
    )


def store_acme(relay):
    """p1 and a1."""
    store_publications(relay, ACME_MIRROR, [{"title": "Acme news", "state": "failed"}])
    waiting = {"title": "Acme story", "state": "pending", "due_at": time.time() + 3600}
    store_announcements(relay, ACME_ANNOUNCE, [waiting])


def store_zebra(relay):
    """p2, p3, a2 and a3, and a trouble of each kind."""
    now, trouble = time.time(), {"title": "Zebra news", "reason": "the zebra ran"}
    failed = trouble | {"state": "failed", "warnings": "zebra", "post_id": 1}
    store_publications(relay, ZEBRA_MIRROR, [failed])
    lost = trouble | {"state": "pending", "due_at": now - 60, "key": "lost", "failures": 1}
    store_publications(relay, "mirror:zebra-old:-1003333333333", [lost])
    unsure = [trouble | {"state": state} for state in ("uncertain", "held")]
    store_announcements(relay, ZEBRA_ANNOUNCE, unsure)
    attempt = {"kind": "publication", "item_id": 2, "route": ZEBRA_MIRROR, "reply": "zebra"}
    store(relay, AttemptRecord, [attempt | {"outcome": "failed", "ended_at": now, "seconds": 1}])
    store(relay, RouteState, [{"key": ZEBRA_ANNOUNCE, "paused": True, "last_success_at": now}])
    store(relay, Alarm, [{"site": "zebra-site", "reason_code": ReasonCode.RIVAL, "raised_at": now}])
    store(relay, Channel, [{"key": f"telegram:{SHARED_CHAT}", "reason": "zebra's cover is bad"}])
    store(relay, KeyValue, [{"name": ALERT_PROBLEM, "value": "zebra chat", "set_at": now}])
    refusal = {"name": "run 1@host", "refusal": "wrong settings in clients/zebra.toml"}
    store(relay, KeyValue, [{"name": f"{REPORT}run 1@host", "value": refusal, "set_at": now + 600}])
    store(relay, Upload, [UPLOAD | {"publication_id": 2, "created_at": now}])


UPLOAD = {"slug": "zebra.jpg", "state": "review", "file_key": "zebra"}
