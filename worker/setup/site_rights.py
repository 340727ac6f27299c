"""Whether a site has what a route names, and lets the account do what the route needs."""

import html
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any
from urllib.parse import unquote

from shared.core.checks import CheckFailedError, CheckResult, hint_for, ok
from shared.core.errors import RemoteError
from shared.core.reasons import Fault, ReasonCode
from shared.settings.announce import AnnounceRoute
from shared.settings.mirror import MirrorRoute
from shared.wordpress.client import WordPressClient
from worker.setup.site_access import SiteUser

_MOST_CATEGORIES_SHOWN = 30


def check_role(
    client: WordPressClient, route: MirrorRoute, account: SiteUser | None
) -> CheckResult:
    names = _post_type(client, route.post_type, account)["capabilities"]
    if account is None:
        return ok(f"the account may write {_plural(route.post_type)}")
    needed = {"write": names["create_posts"]}
    if {"publish", "private"} & {route.status, *route.status_by_hashtag.values()}:
        needed["publish"] = names["publish_posts"]
        needed["edit what is published"] = names.get("edit_published_posts", names["edit_posts"])
    needed["upload files"] = "upload_files"
    needed["delete its spare drafts"] = names.get("delete_posts", names["edit_posts"])
    if route.author_id not in (None, account.id):
        needed["post under another author_id"] = names["edit_others_posts"]
    if lacking := [action for action, name in needed.items() if name not in account.capabilities]:
        is_enough = route.post_type == "post" and route.author_id in (None, account.id)
        raise _too_weak(account, lacking, "Author or Editor" if is_enough else "Editor")
    action = "publish" if "publish" in needed else "draft"
    return ok(f"the account may {action} {_plural(route.post_type)}, and upload files")


def check_categories(
    client: WordPressClient, route: MirrorRoute, account: SiteUser | None
) -> CheckResult | None:
    uses = {"category_ids": route.category_ids} | {
        f"category_ids_by_hashtag.{hashtag}": ids
        for hashtag, ids in route.category_ids_by_hashtag.items()
    }
    if not (wanted := sorted(set(chain(*uses.values())))):
        return None
    if "category" not in _post_type(client, route.post_type, account)["taxonomies"]:
        raise CheckFailedError(
            f"{_plural(route.post_type)} have no categories",
            f"Remove the category ids from the route of {route.chat}, or change its post_type.",
        )
    found = client.find("/wp/v2/categories", ("id", "name"))
    names = {term["id"]: html.unescape(term["name"]) for term in found}
    unknown = [f"{n} in {setting}" for setting, ids in uses.items() for n in ids if n not in names]
    if unknown:
        raise CheckFailedError(
            f"the route of {route.chat} names unknown categories: {', '.join(unknown)}",
            f"They were deleted, or are another site's. Choose from: {_listing(names)}.",
        )
    return ok(f"the categories exist: {_listing({number: names[number] for number in wanted})}")


def check_author(
    client: WordPressClient, route: MirrorRoute, account: SiteUser | None
) -> CheckResult | None:
    if route.author_id is None or account is None:
        return None
    try:
        client.get(f"/wp/v2/users/{route.author_id}", ("id",))
    except RemoteError as error:
        if error.service_code == "rest_user_invalid_id":
            raise CheckFailedError(
                f"author_id {route.author_id} is no user of this site",
                hint_for(ReasonCode.UNKNOWN_AUTHOR),
            ) from None
        # This refusal is given only for a user who exists.
        if error.service_code != "rest_user_cannot_view":
            raise
    return ok(f"the author {route.author_id} exists")


MirrorCheck = Callable[[WordPressClient, MirrorRoute, SiteUser | None], CheckResult | None]
MIRROR_CHECKS: tuple[MirrorCheck, ...] = (check_role, check_categories, check_author)


def check_articles(client: WordPressClient, post_type: str) -> CheckResult:
    try:
        client.page(_collection(client, post_type), ("id",), per_page=1)
    except RemoteError as error:
        if error.status not in (401, 403):
            raise
        raise _closed() from None
    return ok(f"the site's {_plural(post_type)} can be read")


def check_category_filters(client: WordPressClient, route: AnnounceRoute) -> CheckResult | None:
    if not (wanted := (*route.include_categories, *route.exclude_categories)):
        return None
    found = list(client.find("/wp/v2/categories", ("id", "name", "slug")))
    names = {term["id"]: html.unescape(term["name"]) for term in found}
    words = (*names.values(), *(unquote(term["slug"]) for term in found))
    known = {*names, *(word.casefold() for word in words)}
    if unknown := [str(category) for category in wanted if category not in known]:
        raise CheckFailedError(
            f"the route to {route.chat} filters by unknown categories: {', '.join(unknown)}",
            f"They are mistyped or were deleted. Choose from: {_listing(names)}.",
        )
    return ok(f"the categories that the route to {route.chat} filters by exist")


def _collection(client: WordPressClient, post_type: str) -> str:
    try:
        return client.route_of_type(post_type)
    except RemoteError as error:
        if error.fault is not Fault.SETUP or error.status != 404:
            raise
        raise CheckFailedError(
            str(error), "Use one of those names, or register the type with show_in_rest."
        ) from None


def _post_type(client: WordPressClient, name: str, account: SiteUser | None) -> Any:
    _collection(client, name)
    try:
        return client.request("GET", f"/wp/v2/types/{name}", {"context": "edit"})
    except RemoteError as error:
        if error.service_code != "rest_forbidden_context":
            raise
        role = "Author or Editor" if name == "post" else "Editor"
        raise _too_weak(account, [f"write {_plural(name)}"], role) from None


def _too_weak(account: SiteUser | None, lacking: list[str], role: str) -> CheckFailedError:
    return CheckFailedError(
        f"{account or 'the account'} may not {', or '.join(lacking)}",
        f"The role is too weak: under Users, give the account the {role} role.",
    )


def _closed() -> CheckFailedError:
    return CheckFailedError(
        "the site does not let its articles be read",
        "A plugin closes the REST API to visitors: set username and application_password.",
        "If they are set, a firewall may block this machine: ask the host.",
    )


def _plural(post_type: str) -> str:
    return f"{post_type}s" if post_type in ("post", "page") else f'posts of the type "{post_type}"'


def _listing(names: Mapping[int, str]) -> str:
    shown = [f"{number} ({name})" for number, name in names.items()][:_MOST_CATEGORIES_SHOWN]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more} more under Posts > Categories" if more else "")
