"""Gives each site the states of its announcements, and takes its editors' presses.

A press is carried out only when the site has taken one more write after it. A database from before
the press is then known to be behind, and so cannot carry it out again.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from shared.core.errors import PressrelayError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.destinations.channel import channel_key
from shared.store.alarms import raise_alarm
from shared.store.database import Session, clock
from shared.store.health.titles import channel_url, read_titles
from shared.store.mirror.tables import Publication
from shared.store.outbox.claims import paused_routes
from shared.store.outbox.deliveries import locked_deliveries
from shared.store.outbox.tables import Delivery, DeliveryState
from shared.store.plugins import PluginState, plugin_state
from shared.store.site_states import (
    StateWrites,
    last_actions,
    note_origins_told,
    note_told,
    sites_with_untold,
    start_over,
    untold_deliveries,
    untold_publications,
    writes_to,
)
from shared.telegram.links import channel_id_of, message_url
from shared.telegram.settings import SERVICE
from shared.wordpress.marks import short_digest
from worker.announce.records import Record
from worker.announce.site_record import FEATURE
from worker.engine.plugin import call_plugin
from worker.engine.relay import Relay
from worker.mirror.slugs import key_hash
from worker.plugin.presses import Press, carry_out
from worker.plugin.section import Row, Section, Update, if_changed
from worker.plugin.state_views import digest_of, stamp_of, view_of

_MOST_PER_WRITE = 100
_MOST_PAGES = 10
_UNKNOWN_WORK = PressrelayError(
    _("its plugin knows of announcements that this database may lack"), ReasonCode.UNKNOWN_WORK
)


class States(Section):
    name = FEATURE
    kinds = ("press",)

    def sites_with_news(self, relay: Relay, states: Mapping[str, PluginState]) -> set[str]:
        if not (sites := [site for site, state in states.items() if _keeps_states(state)]):
            return set()
        with relay.database.reading() as session:
            return sites_with_untold(session, sites)

    def take(self, relay: Relay, site: str, rows: Sequence[Row]) -> None:
        with relay.database.transaction() as session:
            writes = writes_to(session, site)
            presses = {press["id"]: press for press in writes.presses}
            for row in rows:
                with suppress(ValidationError, TypeError):
                    press = Press(**{**row.data, "post_id": row.post_id, "refusal": None})
                    presses.setdefault(press.id, press.model_dump())
            writes.presses = list(presses.values())

    def update(self, relay: Relay, site: str, version: str | None) -> Update | None:
        with relay.database.reading() as session:
            if not _keeps_states(plugin_state(session, site)):
                return None
            writes = session.get(StateWrites, site) or StateWrites()
            if version == writes.version and not sites_with_untold(session, [site]):
                return None
        if writes.offer and version == writes.offer["version"]:
            _confirm(relay, site, writes)
        elif version != writes.version and not _catch_up(relay, site, writes, version):
            return None
        # A row may have been written to with no change in its state.
        for _page in range(_MOST_PAGES):
            with relay.database.transaction() as session:
                update = _offer(relay, session, writes_to(session, site))
                if update or not sites_with_untold(session, [site]):
                    break
        return update


class Pauses(Section):
    """The channels in which nothing goes out for now."""

    name = "pauses"

    def update(self, relay: Relay, site: str, version: str | None) -> Update | None:
        routes = relay.settings.announce_by_site.get(site, [])
        with relay.database.reading() as session:
            paused = paused_routes(session, routes)
        if not (paused or version):
            return None
        return if_changed([route.channel for route in routes if route.key in paused], version)


def _keeps_states(state: PluginState) -> bool:
    return state.can(FEATURE) and FEATURE not in state.missing_tables


def _offer(relay: Relay, session: Session, writes: StateWrites) -> Update | None:
    rows = untold_deliveries(session, writes.site, _MOST_PER_WRITE)
    states = _states(relay, session, writes.epoch, rows)
    digests = {row_id: digest_of(state) for row_id, state in states.items()}
    news = [row.id for row in rows if row.id in states and digests[row.id] != row.told]
    # Until the answer comes, what the site has of the others is unknown.
    same = {row.id: (digests.get(row.id), True) for row in rows}
    note_told(session, same | dict.fromkeys(news, (None, False)))
    posts = untold_publications(session, writes.site, _MOST_PER_WRITE)
    if not (news or posts or writes.presses):
        return None
    writes.order = max(writes.order + 1, int(clock(session) * 1000))
    writes.offer = {
        "version": f"{writes.serial + 1}.{writes.order}",
        "states": [[row_id, digests[row_id]] for row_id in news],
        "origins": [[row.id, row.post_id] for row in posts],
        "presses": writes.presses,
    }
    titles = read_titles(session, {k for row in posts for k in _chat_keys(row)})
    data = {
        "order": writes.order,
        "states": [states[row_id] for row_id in news],
        "origins": [_origin(row, titles) for row in posts],
        "refusals": [press for press in writes.presses if press["refusal"]],
    }
    return Update(data, writes.offer["version"])


def _confirm(relay: Relay, site: str, before: StateWrites) -> None:
    """The site has taken the last offer."""
    offer, refused = before.offer, []
    for press in (Press(**press) for press in offer["presses"]):
        if not press.refusal and (refusal := carry_out(relay, site, before.epoch, press)):
            refused.append(press.model_dump() | {"refusal": refusal})
    with relay.database.transaction() as session:
        writes = writes_to(session, site)
        if writes.offer != offer:
            return
        sent = dict(offer["states"])
        rows, _feeds = locked_deliveries(session, sent)
        states = _states(relay, session, writes.epoch, rows)
        note_told(session, {n: (sent[n], sent[n] == digest_of(s)) for n, s in states.items()})
        note_origins_told(session, dict(offer["origins"]))
        writes.presses = [p for p in writes.presses if p not in offer["presses"]] + refused
        writes.version, writes.offer = offer["version"], None


def _catch_up(relay: Relay, site: str, before: StateWrites, version: str | None) -> bool:
    """The site holds another write than the last. False if nothing may be written over it."""
    ahead_by = StateWrites.serial_of(version) - before.serial
    is_own = ahead_by == 1 and before.offer is not None
    if ahead_by > 0 and before.is_behind:
        return False
    # `recover` may have heard from the site since the last exchange.
    held = call_plugin(relay, site, FEATURE, {})
    if held["version"] != version:
        return False
    is_behind = ahead_by > 0 and not is_own and bool(held["records"])
    if is_behind:
        raise_alarm(relay.database, site, _UNKNOWN_WORK)
    with relay.database.transaction() as session:
        writes = writes_to(session, site)
        if writes.version != before.version:
            return False
        if is_behind:
            writes.is_behind = True
        elif is_own:
            # An earlier offer has landed late. Its rows are still untold.
            writes.version, writes.offer = version, None
        else:
            start_over(session, writes, version)
    return not is_behind


def _states(
    relay: Relay, session: Session, epoch: str, rows: Sequence[Delivery]
) -> dict[int, dict[str, Any]]:
    """By id. A detached row has none: its post id is another article's."""
    actions, states = last_actions(session, [row.id for row in rows]), {}
    for row in (row for row in rows if not row.is_detached):
        view, record = view_of(relay.settings, row), Record.of(row)
        if "arrived" in view["buttons"] or (row.state == DeliveryState.SENT and not view["url"]):
            view["channel_url"] = channel_url(session, row)
        traits = row.last_traits
        states[row.id] = {
            "post_id": row.post_id,
            "channel": row.channel,
            "traits": [int(traits.published_at), traits.slug, traits.title],
            "stamp": stamp_of(row, epoch, actions.get(row.id)),
            "view": view,
            "record": record and record.model_dump(mode="json"),
        }
    return states


def _chat_keys(row: Publication) -> list[str]:
    chats = (row.chat_id, f"@{row.chat_username or ''}")
    return [channel_key(SERVICE, str(chat).lower()) for chat in chats]


def _origin(row: Publication, titles: dict[str, str]) -> dict[str, Any]:
    name = row.chat_username and f"@{row.chat_username}"
    has_address = row.chat_username or channel_id_of(row.chat_id)
    return {
        "post_id": row.post_id,
        # The id alone may be a stranger's, after a restore.
        "signs": [key_hash(row.key), f'"pressrelay":"1:{short_digest(row.chat_id)}:'],
        "title": next(filter(None, map(titles.get, _chat_keys(row))), name),
        "url": message_url(row.chat_id, row.chat_username, row.message_id) if has_address else None,
    }
