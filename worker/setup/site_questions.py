"""What `init` asks about the site."""

from pathlib import Path

from shared.core.checks import CHECK_SECONDS, note
from shared.core.errors import PressrelayError, UsageError
from shared.core.language import _
from shared.settings.mirror import MirrorRoute
from shared.wordpress.client import WordPressClient
from shared.wordpress.settings import SiteSettings
from worker.setup import site_access, site_rights
from worker.setup.addresses import is_same_site, site_address
from worker.setup.given import SITE_NAME, Given, typed_path
from worker.setup.questions import Question, until_it_works, validated
from worker.setup.site_access import Index, RedirectedError
from worker.setup.terminal import has_terminal, show

_SITE = f"sites.{SITE_NAME}"
_MOST_REDIRECTS = 3


def ask_site(given: Given, *, mirrors: bool) -> SiteSettings:
    """Announcing needs a login only on a site that is closed to visitors."""
    needs_login = mirrors or bool(given.username)
    site, index = _address(given, needs_login=needs_login)
    if needs_login or not _is_open_to_visitors(site):
        return _login(given, site, index, mirrors=mirrors)
    return site


def _address(given: Given, *, needs_login: bool) -> tuple[SiteSettings, Index]:
    address = Question(_("The site's address"), given.site_url)
    ca_file = typed_path(given.site_ca_file) if given.site_ca_file else None

    def step() -> tuple[SiteSettings, Index]:
        site, index = _follow_redirects(site_address(address.answer()), ca_file)
        show(index.check_result)
        if needs_login and index.passwords_page is None:
            raise site_access.passwords_off(site.url)
        return site, index

    return until_it_works(step)


def _follow_redirects(
    url: str, ca_file: Path | None, left: int = _MOST_REDIRECTS
) -> tuple[SiteSettings, Index]:
    site = validated(SiteSettings, _SITE, url=url, ca_file=ca_file)
    try:
        return site, site_access.read_index(WordPressClient(site, timeout=CHECK_SECONDS))
    except RedirectedError as error:
        if not left or not is_same_site(site.url, error.target):
            raise
        show(note(_("{error}, so that address is used", error=error)))
        return _follow_redirects(error.target, ca_file, left - 1)


def _login(given: Given, site: SiteSettings, index: Index, *, mirrors: bool) -> SiteSettings:
    if not (given.username or has_terminal()):
        raise UsageError(_("this site needs a login; give --username and --application-password"))
    if index.passwords_page is None:
        raise site_access.passwords_off(site.url)
    role = (
        _("The account must be an Author or an Editor.") if mirrors else _("Any account will do.")
    )
    username = Question(_("WordPress username"), given.username, intro=role)
    password = Question(
        _("Application password"),
        given.application_password,
        secret=True,
        intro=_(
            "Log in as that user, open this page, approve, and copy the password that it shows: "
            "{passwords_page}?app_name=pressrelay",
            passwords_page=index.passwords_page,
        ),
    )

    def step() -> SiteSettings:
        login = {"username": username.answer(), "application_password": password.answer()}
        account_site = validated(SiteSettings, _SITE, url=site.url, ca_file=site.ca_file, **login)
        client = WordPressClient(account_site, timeout=CHECK_SECONDS)
        account = site_access.log_in(client, account_site, index)
        show(site_access.login_result(account))
        if mirrors:
            show(site_rights.check_role(client, MirrorRoute(chat=0, site=SITE_NAME), account))
        else:
            show(site_rights.check_articles(client, "post"))
        return account_site

    return until_it_works(step)


def _is_open_to_visitors(site: SiteSettings) -> bool:
    try:
        show(site_rights.check_articles(WordPressClient(site, timeout=CHECK_SECONDS), "post"))
    except PressrelayError as error:
        show(note(_("{error}, so a login is needed", error=error)))
        return False
    return True
