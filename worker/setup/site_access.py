"""Whether a site's REST API answers, and takes the login."""

import html
import re
from dataclasses import dataclass
from urllib.parse import urljoin

from shared.core.checks import CheckFailedError, CheckResult, hint_for, is_untrusted, note, ok
from shared.core.errors import RemoteError
from shared.core.http import Reply
from shared.core.language import _, joined
from shared.core.reasons import ReasonCode
from shared.wordpress.client import WordPressClient
from shared.wordpress.replies import read_reply
from shared.wordpress.settings import SiteSettings

_NEW_PASSWORD = _("make a new one under Users > Profile > Application Passwords")


class RedirectedError(CheckFailedError):
    def __init__(self, url: str, target: str) -> None:
        super().__init__(
            _("{url} redirects to {target}", url=url, target=target),
            hint_for(ReasonCode.REDIRECTED),
        )
        self.target = target


@dataclass(frozen=True)
class Index:
    """What the REST API says of the site."""

    name: str
    passwords_page: str | None
    """Where an application password is made. None if they are off."""

    @property
    def check_result(self) -> CheckResult:
        return ok(
            _('WordPress answers: "{name}"', name=self.name)
            if self.name
            else _("WordPress answers")
        )


@dataclass(frozen=True)
class SiteUser:
    id: int
    username: str
    roles: tuple[str, ...]
    capabilities: frozenset[str]

    def __str__(self) -> str:
        return joined("", (self.username, " (", ", ".join(self.roles) or _("no role"), ")"))


def read_index(client: WordPressClient) -> Index:
    try:
        reply = client.api.send("GET", "/", {"_fields": "name,namespaces,authentication"})
    except RemoteError as error:
        raise _unreachable(error) from None
    if 300 <= reply.status < 400:
        raise _redirected(client.url, reply)
    try:
        index = read_reply(reply)
    except RemoteError as error:
        if error.code is ReasonCode.PASSWORDS_OFF:
            return Index("", None)
        # The API is there, but is closed to visitors or has refused the login.
        if error.service_code and error.status in (401, 403):
            return Index("", f"{client.url}/wp-admin/authorize-application.php")
        raise _no_api(client.url, reply) from None
    if not isinstance(index, dict) or "wp/v2" not in (index.get("namespaces") or ()):
        raise _no_api(client.url, reply)
    method = (index.get("authentication") or {}).get("application-passwords")
    page = method["endpoints"]["authorization"] if method else None
    return Index(html.unescape(str(index.get("name") or "")), page)


def log_in(client: WordPressClient, site: SiteSettings, index: Index) -> SiteUser | None:
    """None if the login works but the site hides its users, as security plugins do."""
    try:
        me = client.get("/wp/v2/users/me", ("id", "roles", "capabilities"), context="edit")
    except RemoteError as error:
        if error.status not in (401, 403, 404):
            raise
        if _may_edit_posts(client):
            return None
        raise _login_refused(error, site, index) from None
    if me is None or "capabilities" not in me:
        return None
    granted = frozenset(name for name, has in dict(me["capabilities"]).items() if has)
    return SiteUser(me["id"], str(site.username), tuple(me.get("roles") or ()), granted)


def login_result(account: SiteUser | None) -> CheckResult:
    if account is None:
        return note(
            _("the login works, but the site hides its users, so the role was not checked"),
            _("See for yourself that the account is an Author or an Editor."),
        )
    return ok(_("logged in as {account}", account=account))


def passwords_off(url: str) -> CheckFailedError:
    plain = _("WordPress offers them only over HTTPS: use the site's https:// address.")
    behind_proxy = _(
        "Behind a proxy that ends HTTPS, WordPress may not know of it: set $_SERVER['HTTPS'] = "
        "'on' in wp-config.php."
    )
    return CheckFailedError(
        _("application passwords are off on this site"),
        *([plain] if url.startswith("http:") else []),
        _("A security plugin, such as Wordfence, may have turned them off: allow them there."),
        *([] if url.startswith("http:") else [behind_proxy]),
    )


def _may_edit_posts(client: WordPressClient) -> bool:
    try:
        client.request("GET", "/wp/v2/types/post", {"context": "edit"})
    except RemoteError:
        return False
    return True


def _login_refused(error: RemoteError, site: SiteSettings, index: Index) -> CheckFailedError:
    if error.service_code == "application_passwords_disabled_for_user":
        return CheckFailedError(
            _("application passwords are off for {username}", username=site.username),
            hint_for(error.code),
        )
    if index.passwords_page is None or error.code is ReasonCode.PASSWORDS_OFF:
        return passwords_off(site.url)
    refused = _("the site does not accept the login of {username}", username=site.username)
    # WordPress names the cause only where a plugin makes it look at the login early.
    if error.service_code == "incorrect_password":
        return CheckFailedError(
            refused,
            _("The application password is wrong: {new_password}.", new_password=_NEW_PASSWORD),
        )
    if error.service_code in ("invalid_username", "invalid_email"):
        return CheckFailedError(refused, _("There is no such user: see the list under Users."))
    if error.status != 401:
        answer = f"{error.status} {error.service_code}".strip()
        return CheckFailedError(
            _("{refused}: it answered {answer}", refused=refused, answer=answer),
            _("A firewall or a security plugin blocks the request: let this machine through."),
        )
    password = site.application_password.get_secret_value() if site.application_password else ""
    if len(re.sub(r"[^A-Za-z0-9]", "", password)) == 24:
        about_password = _(
            "The application password is mistyped or revoked: {new_password}.",
            new_password=_NEW_PASSWORD,
        )
    else:
        about_password = _(
            "This is not an application password, which has 24 letters and digits. The one that "
            "you log in with does not work here: {new_password}.",
            new_password=_NEW_PASSWORD,
        )
    return CheckFailedError(
        _("{refused}. WordPress gives the same answer for each of these causes", refused=refused),
        about_password,
        _("The username is wrong: use the login name or email of the password's owner."),
        _(
            "The web server strips the Authorization header; Tools > Site Health says so if it "
            "does. On Apache, add to .htaccess: SetEnvIf Authorization (.+) HTTP_AUTHORIZATION=$1"
        ),
        _(
            "A security plugin has turned application passwords off for this account or its role: "
            "its profile then has no such section."
        ),
    )


def _unreachable(error: RemoteError) -> CheckFailedError:
    if is_untrusted(error):
        return CheckFailedError(
            str(error),
            _(
                "The site's certificate has expired, is for another name, or lacks its chain: ask "
                "the host to renew it."
            ),
            _(
                "If it comes from your own authority, name that root's file in the site's "
                "ca_file, or give it to `init` with --site-ca-file."
            ),
        )
    return CheckFailedError(
        str(error),
        _("The address may be mistyped: open it in a browser."),
        _("The site may be down, or a firewall may block this machine: ask the host."),
    )


def _redirected(url: str, reply: Reply) -> CheckFailedError:
    location = urljoin(f"{url}/index.php", reply.headers.get("location", "")).partition("?")[0]
    target = location.removesuffix("index.php").rstrip("/")
    if target == url:
        # Without its REST API, WordPress takes the request for one of the front page.
        return _no_api(url, reply)
    if not target.endswith(".php"):
        return RedirectedError(url, target)
    return CheckFailedError(
        _("the REST API of {url} redirects to {location}", url=url, location=location),
        _(
            "A plugin or a web server rule sends visitors away, as to a login or maintenance "
            "page: exempt addresses that hold rest_route."
        ),
    )


def _no_api(url: str, reply: Reply) -> CheckFailedError:
    text = _("no WordPress REST API answers at {url} (HTTP {status})", url=url, status=reply.status)
    if reply.status >= 500 or reply.status == 429:
        return CheckFailedError(
            text, _("The site is down, overloaded or in maintenance: open it in a browser.")
        )
    if reply.status == 401:
        return CheckFailedError(
            text, _("The web server asks for a password of its own: exempt this machine from it.")
        )
    return CheckFailedError(
        text,
        hint_for(ReasonCode.NO_REST_API),
        _(
            "The url must be the site's front page: see Site Address in Settings > General. "
            "{url}/index.php?rest_route=/ must show JSON.",
            url=url,
        ),
    )
