"""What the console says is so. The cases share one relay and one browser, and leave all well."""

import re
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.browser.test_console_flows import press, reload_until
from tests.helpers.announce import route_to, start_announcing
from tests.helpers.health import PASSWORD, store_announcements, store_publications
from tests.stand.waiting import PATIENCE, wait_until

LOGIN = {"username": "admin", "password": PASSWORD}
PHONE = {"width": 360, "height": 740}
ZONE = "Asia/Kamchatka"


@dataclass
class Desk:
    relay: Any
    page: Any
    new_page: Any
    channel: Any
    wordpress: Any
    proxy: Any
    max_chat: Any
    max_proxy: Any

    def open(self, path=""):
        self.page.goto(f"{self.relay.url}/{path}")
        assert self.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    def await_text(self, path, text):
        reload_until(self.page, f"{self.relay.url}/{path}", text)

    def item(self, title):
        """The address of its page."""
        found = self.page.get_by_role("link", name=title)
        self.await_text("publications", title)
        return found.get_attribute("href")

    @property
    def state(self):
        return self.page.get_by_role("region", name="State")

    @property
    def headline(self):
        return self.page.get_by_role("heading", level=1)


def channels_go_by_their_titles(desk):
    desk.await_text("", "blog → MAX “Вести <b>порта</b>”")
    desk.await_text("", f"Telegram “{desk.channel.title}” → blog")
    assert str(desk.max_chat.id) not in desk.page.inner_text("main")


def the_chart_counts_posts_and_states_have_plain_names(desk):
    update = desk.channel.post("Ёлка на площади")
    desk.channel.album("Harbour’s lights")
    desk.wordpress.wait_for_posts(2, status="draft")
    desk.relay.settle()
    desk.channel.edit(update, "Ёлка на площади\n\nEdited.")
    desk.relay.settle()
    desk.relay.command("retry", "p1", "p2")
    desk.open()
    expect(desk.page.locator(".legend .mirrored")).to_have_text("mirrored 2")
    for path in ("", "publications", "item?id=p1"):
        desk.open(path)
        assert "mapped" not in desk.page.inner_text("main")
    assert desk.relay.status()["publications"] == {"mapped": 2}


def search_forgives_spelling_and_follows_links(desk):
    album = desk.relay.list()[1]["telegram_url"]
    last = int(album.rpartition("/")[2]) + 2
    for search, titles in {
        "елка": ["Ёлка на площади"],
        "harbour's": ["Harbour’s lights"],
        f"https://t.me/the_channel/{last}?single": ["Harbour’s lights"],
        album.replace("the_channel", "another_channel"): [],
    }.items():
        desk.open("publications")
        desk.page.get_by_role("searchbox").fill(search)
        press(desk.page, "Search")
        assert desk.page.locator(".item .name").all_inner_texts() == titles, search


def all_ticks_the_rows(desk):
    desk.open("publications")
    every, ticked = desk.page.get_by_label("All 2"), desk.page.locator(".item input:checked")
    every.check()
    expect(ticked).to_have_count(2)
    desk.page.get_by_label("Select p1").uncheck()
    expect(every).not_to_be_checked()
    press(desk.page, "Retire…")
    expect(desk.headline).to_have_text("Retire 1 post?")


def times_are_in_the_readers_zone_and_no_script_is_needed(desk):
    evening = datetime(2025, 3, 1, 22, 30, tzinfo=ZoneInfo("UTC")).timestamp()
    midnight = datetime.now(ZoneInfo(ZONE)).replace(hour=0, minute=0, second=0).timestamp()
    old = {"title": "Old", "created_at": evening, "message_id": 900, "mapped_at": midnight - 60}
    store_publications(desk.relay, f"mirror:blog:{desk.channel.id}", [old])
    desk.open(path := desk.item("Old"))
    expect(desk.page.get_by_text("2025-03-02 10:30:00 UTC+12")).to_be_visible()
    desk.open()
    yesterday = desk.page.locator(".chart li").nth(-2)
    expect(yesterday).to_have_attribute("title", re.compile("mirrored 1,"))

    plain = desk.new_page(http_credentials=LOGIN, timezone_id=ZONE, java_script_enabled=False)
    plain.goto(f"{desk.relay.url}/{path}")
    expect(plain.get_by_text("2025-03-01 22:30:00 UTC")).to_be_visible()
    plain.goto(f"{desk.relay.url}/publications")
    plain.get_by_label("All 3").check()
    expect(plain.locator(".item input:visible")).to_have_count(0)
    press(plain, "Retire…")
    expect(plain.get_by_role("heading", level=1)).to_have_text("Retire 3 posts?")
    plain.close()


def a_posts_state_is_dated_and_it_can_be_retired_again(desk):
    post_id = desk.relay.list()[0]["post_id"]
    desk.wordpress.trash_post(post_id)
    desk.open("item?id=p1")
    expect(desk.state).to_contain_text(re.compile(r"as of \d{4}-\d\d-\d\d \d\d:\d\d UTC\+12"))
    expect(desk.state).not_to_contain_text("is on the site")
    for button in ("Retire…", "Retire again…"):
        desk.wordpress.update_post(post_id, status="draft")
        press(desk.page, button)
        press(desk.page, "Retire 1 post")
        wait_until(lambda: desk.wordpress.post(post_id).status == "trash")
        desk.await_text("item?id=p1", "Retire again")
        expect(desk.state).to_contain_text("as of")


def an_item_names_the_dead_site_and_the_outage_stays_over(desk):
    desk.proxy.down()
    desk.channel.post("Cut off")
    desk.await_text("", "Site blog is not answering")
    (cut_off,) = desk.relay.list("pending")
    desk.open(f"item?id={cut_off['id']}")
    expect(desk.state).to_contain_text("Site blog is not answering")
    expect(desk.state).not_to_contain_text("waits for its turn")
    press(desk.page, "Retire…")
    press(desk.page, "Retire 1 post")
    desk.proxy.up()
    wait_until(lambda: len(desk.relay.list("retired")) == 2)
    # Retiring an unpublished post asks the site nothing, so it is a poll that ends the outage.
    desk.await_text("", "All is well")

    press(desk.page, "Pause Telegram")
    desk.channel.post("Later")
    wait_until(lambda: desk.relay.list("pending"))
    desk.open()
    expect(desk.headline).to_have_text("A route is paused")
    expect(desk.page.get_by_text("not answering")).to_have_count(0)
    press(desk.page, "Resume all")
    expect(desk.page.get_by_role("status")).to_have_text("1 route resumed.")


def an_uncertain_send_shows_at_once_and_is_settled_after_a_question(desk):
    desk.max_proxy.on("POST", "/messages").drop_request()
    desk.wordpress.create_post("Lost", "Text.")
    desk.await_text("announcements?state=uncertain", "Lost")
    desk.open()
    expect(desk.headline).not_to_have_text("All is well")
    route = f"announce:blog:max:{desk.max_chat.id}"
    second = {"title": "Arrived", "state": "uncertain", "post_id": 10**6, "sent_at": time.time()}
    store_announcements(desk.relay, route, [second])
    for item, button, state in (("a1", "Drop", "dropped"), ("a2", "Mark as sent", "sent")):
        desk.open(f"item?id={item}")
        link = desk.page.get_by_role("link", name="Look in MAX")
        expect(link).to_have_attribute("href", "https://max.ru/port")
        press(desk.page, button)
        expect(link).to_be_visible()
        assert desk.relay.list(state) == []
        press(desk.page, button)
        expect(desk.state.locator(".badge")).to_have_text(state)
    desk.await_text("", "All is well")


def an_unknown_address_leads_back(desk):
    for path, status in (("no/such/page", 404), ("act", 405)):
        assert desk.page.goto(f"{desk.relay.url}/{path}").status == status
        expect(desk.page.get_by_text("There is no such page.")).to_be_visible()
        desk.page.get_by_role("link", name="Back to the overview").click()
        expect(desk.page.get_by_role("heading", name="Routes")).to_be_visible()


def a_russian_browser_gets_russian_that_fits_a_phone(desk):
    page = desk.new_page(http_credentials=LOGIN, locale="ru-RU", timezone_id=ZONE, viewport=PHONE)
    page.context.add_cookies([{"name": "pressrelay_zone", "value": ZONE, "url": desk.relay.url}])
    for path in ("", "announcements", "item?id=a2", "publications"):
        page.goto(f"{desk.relay.url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
    page.get_by_label("Выбрать p2").check()
    press(page, "Убрать с сайта…")
    expect(page.get_by_role("heading", level=1)).to_have_text("Убрать с сайта 1 пост?")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.close()


CASES = (
    channels_go_by_their_titles,
    the_chart_counts_posts_and_states_have_plain_names,
    search_forgives_spelling_and_follows_links,
    all_ticks_the_rows,
    times_are_in_the_readers_zone_and_no_script_is_needed,
    a_posts_state_is_dated_and_it_can_be_retired_again,
    an_item_names_the_dead_site_and_the_outage_stays_over,
    an_uncertain_send_shows_at_once_and_is_settled_after_a_question,
    an_unknown_address_leads_back,
    a_russian_browser_gets_russian_that_fits_a_phone,
)


@pytest.mark.slow
def test_the_console_tells_the_truth(
    relay, channel, wordpress, proxy, max_api, max_proxy, new_page
):
    expect.set_options(timeout=PATIENCE * 1000)
    max_chat = max_api.add_chat("port", title="Вести <b>порта</b>")
    relay.configure(http={"console_password": PASSWORD})
    # Mirrored posts are drafts, so that they are not announced too.
    mirror = [{"chat": channel.id, "site": "blog", "status": "draft"}]
    start_announcing(relay, route_to(max_chat), mirror=mirror)
    page = new_page(http_credentials=LOGIN, timezone_id=ZONE, viewport=PHONE)
    errors = []
    page.on("pageerror", errors.append)
    # The first page tells the server the zone, and loads again.
    page.goto(relay.url, wait_until="commit")
    expect(page.locator("html")).to_have_attribute("data-zone", ZONE)
    desk = Desk(relay, page, new_page, channel, wordpress, proxy, max_chat, max_proxy)
    for case in CASES:
        case(desk)
    assert errors == []
