"""Moves a chat's publications and pause to the route that names the chat today."""

from collections.abc import Collection

from sqlalchemy import select, update

from shared.settings.mirror import MirrorRoute
from shared.settings.root import Settings
from shared.store.database import Session, clock, lock_name, locked_row
from shared.store.inbox.chat_names import names_of_chat
from shared.store.mirror.tables import Publication, PublicationState
from shared.store.tables import RouteState


def sites_with_former_routes(session: Session, settings: Settings) -> set[str]:
    """For any other site, `former_keys` has none."""
    current = {route.key for route in settings.mirror}
    used = session.execute(select(Publication.site, Publication.route).distinct())
    keys = session.scalars(select(RouteState.key).where(RouteState.key.startswith("mirror:")))
    routes = [*used, *((key.split(":")[1], key) for key in keys)]
    return {site for site, key in routes if key not in current}


def former_keys(
    session: Session, settings: Settings, route: MirrorRoute, chat_id: int | None
) -> set[str]:
    """Of the site's routes that have left the settings: this chat's, or with None any chat's."""
    used = select(Publication.route).filter_by(site=route.site).distinct()
    prefix = route.key.removesuffix(str(route.chat))
    states = select(RouteState.key).where(RouteState.key.startswith(prefix, autoescape=True))
    if chat_id is not None:
        names = names_of_chat(session, chat_id)
        used = used.filter_by(chat_id=chat_id)
        states = states.where(RouteState.key.in_(f"{prefix}{chat}" for chat in (chat_id, *names)))
    current = {r.key for r in settings.mirror_by_site[route.site]}
    return {*session.scalars(used), *session.scalars(states)} - current


def move_history(session: Session, route: MirrorRoute, chat_id: int, keys: Collection[str]) -> None:
    lock_name(session, f"route:{route.key}")
    ours = select(Publication.id).filter_by(site=route.site, chat_id=chat_id)
    ours = ours.where(Publication.route.in_(keys))
    # In the order in which everyone locks them, and before the route's state.
    session.execute(ours.order_by(Publication.id).with_for_update())
    moving = select(Publication).where(Publication.id.in_(ours))
    # It may have failed for want of a route, before the new name's chat was known.
    for row in session.scalars(moving.filter_by(state=PublicationState.FAILED)).all():
        row.make_due(clock(session))
    # A publication finds its route by this name.
    named = {"chat_username": route.chat[1:]} if isinstance(route.chat, str) else {}
    change = update(Publication).where(Publication.id.in_(ours)).values(route=route.key, **named)
    session.execute(change.execution_options(synchronize_session=False))

    states = select(RouteState).where(RouteState.key.in_(keys)).order_by(RouteState.key)
    for old in session.scalars(states.with_for_update()).all():
        new = locked_row(session, RouteState, key=route.key)
        new.paused |= old.paused
        new.last_success_at = new.last_success_at or old.last_success_at
        session.delete(old)
