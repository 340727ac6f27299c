"""Whether a site has what a route names, and lets the account do what the route needs."""

import html
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any
from urllib.parse import unquote

from shared.core.checks import CheckFailedError, CheckResult, hint_for, ok
from shared.core.errors import RemoteError
from shared.core.language import _, joined, pgettext
from shared.core.reasons import Fault, ReasonCode
from shared.core.wording import either
from shared.settings.announce import AnnounceRoute
from shared.settings.mirror import MirrorRoute
from shared.wordpress.client import WordPressClient
from shared.wordpress.taxonomies import BUILT_IN, Taxonomy, taxonomies_of
from worker.setup.site_access import SiteUser

_MOST_CATEGORIES_SHOWN = 30


def check_role(
    client: WordPressClient, route: MirrorRoute, account: SiteUser | None
) -> CheckResult:
    names = _post_type(client, route.post_type, account)["capabilities"]
    if account is None:
        return ok(_("the account may write {posts}", posts=_plural(route.post_type)))
    needed = {pgettext("right", "write"): names["create_posts"]}
    if publishes := {"publish", "private"} & {route.status, *route.status_by_hashtag.values()}:
        needed[pgettext("right", "publish")] = names["publish_posts"]
        needed[_("edit what is published")] = names.get("edit_published_posts", names["edit_posts"])
    needed[_("upload files")] = "upload_files"
    needed[_("delete its spare drafts")] = names.get("delete_posts", names["edit_posts"])
    if route.author_id not in (None, account.id):
        needed[_("post under another author_id")] = names["edit_others_posts"]
    if lacking := [action for action, name in needed.items() if name not in account.capabilities]:
        is_enough = route.post_type == "post" and route.author_id in (None, account.id)
        raise _too_weak(account, lacking, _("Author or Editor") if is_enough else _("Editor"))
    if publishes:
        return ok(
            _("the account may publish {posts}, and upload files", posts=_plural(route.post_type))
        )
    return ok(_("the account may draft {posts}, and upload files", posts=_plural(route.post_type)))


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
            _("{posts} have no categories", posts=_plural(route.post_type)),
            _(
                "Remove the category ids from the route of {chat}, or change its post_type.",
                chat=route.chat,
            ),
        )
    found = client.find("/wp/v2/categories", ("id", "name"))
    names = {term["id"]: html.unescape(term["name"]) for term in found}
    unknown = [
        _("{number} in {setting}", number=n, setting=setting)
        for setting, ids in uses.items()
        for n in ids
        if n not in names
    ]
    if unknown:
        raise CheckFailedError(
            _(
                "the route of {chat} names unknown categories: {names}",
                chat=route.chat,
                names=joined(", ", unknown),
            ),
            _(
                "They were deleted, or are another site's. Choose from: {listing}.",
                listing=_listing(names),
            ),
        )
    return ok(
        _(
            "the categories exist: {listing}",
            listing=_listing({number: names[number] for number in wanted}),
        )
    )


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
                _("author_id {author_id} is no user of this site", author_id=route.author_id),
                hint_for(ReasonCode.UNKNOWN_AUTHOR),
            ) from None
        # This refusal is given only for a user who exists.
        if error.service_code != "rest_user_cannot_view":
            raise
    return ok(_("the author {author_id} exists", author_id=route.author_id))


MirrorCheck = Callable[[WordPressClient, MirrorRoute, SiteUser | None], CheckResult | None]
MIRROR_CHECKS: tuple[MirrorCheck, ...] = (check_role, check_categories, check_author)


def check_articles(client: WordPressClient, post_type: str) -> CheckResult:
    try:
        client.page(_collection(client, post_type), ("id",), per_page=1)
    except RemoteError as error:
        if error.status not in (401, 403):
            raise
        raise _closed() from None
    return ok(_("the site's {posts} can be read", posts=_plural(post_type)))


def check_category_filters(client: WordPressClient, route: AnnounceRoute) -> CheckResult | None:
    if not (wanted := (*route.include_categories, *route.exclude_categories)):
        return None
    found = [
        term
        for taxonomy in _taxonomies(client, route.post_types)
        if taxonomy.kind == "categories"
        for term in client.find(taxonomy.route, ("id", "name", "slug"))
    ]
    names = {term["id"]: html.unescape(term["name"]) for term in found}
    words = (*names.values(), *(unquote(term["slug"]) for term in found))
    known = {*names, *(word.casefold() for word in words)}
    if unknown := [str(category) for category in wanted if category not in known]:
        raise CheckFailedError(
            _(
                "the route to {chat} filters by unknown categories: {names}",
                chat=route.chat,
                names=", ".join(unknown),
            ),
            _(
                "They are mistyped or were deleted. Choose from: {listing}.",
                listing=_listing(names),
            ),
        )
    return ok(_("the categories that the route to {chat} filters by exist", chat=route.chat))


def _taxonomies(client: WordPressClient, post_types: Sequence[str]) -> list[Taxonomy]:
    found = list(BUILT_IN)
    for post_type in post_types:
        # A site may keep the list of them to itself.
        with suppress(RemoteError):
            found += taxonomies_of(client, post_type)
    return list(dict.fromkeys(found))


def _collection(client: WordPressClient, post_type: str) -> str:
    try:
        return client.route_of_type(post_type)
    except RemoteError as error:
        if error.fault is not Fault.SETUP or error.status != 404:
            raise
        raise CheckFailedError(
            str(error), _("Use one of those names, or register the type with show_in_rest.")
        ) from None


def _post_type(client: WordPressClient, name: str, account: SiteUser | None) -> Any:
    _collection(client, name)
    try:
        return client.request("GET", f"/wp/v2/types/{name}", {"context": "edit"})
    except RemoteError as error:
        if error.service_code != "rest_forbidden_context":
            raise
        role = _("Author or Editor") if name == "post" else _("Editor")
        raise _too_weak(account, [_("write {posts}", posts=_plural(name))], role) from None


def _too_weak(account: SiteUser | None, lacking: list[str], role: str) -> CheckFailedError:
    return CheckFailedError(
        _("{account} may not {deeds}", account=account or _("the account"), deeds=either(lacking)),
        _("The role is too weak: under Users, give the account the {role} role.", role=role),
    )


def _closed() -> CheckFailedError:
    return CheckFailedError(
        _("the site does not let its articles be read"),
        _("A plugin closes the REST API to visitors: set username and application_password."),
        _("If they are set, a firewall may block this machine: ask the host."),
    )


def _plural(post_type: str) -> str:
    usual = {"post": pgettext("post type", "posts"), "page": pgettext("post type", "pages")}
    return usual.get(post_type) or _('posts of the type "{post_type}"', post_type=post_type)


def _listing(names: Mapping[int, str]) -> str:
    shown = [f"{number} ({name})" for number, name in names.items()][:_MOST_CATEGORIES_SHOWN]
    if more := len(names) - len(shown):
        return _(
            "{names} and {count} more under Posts > Categories", names=", ".join(shown), count=more
        )
    return ", ".join(shown)
