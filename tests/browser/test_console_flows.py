"""An operator's day in the console, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.helpers.announce import route_to, start_announcing, titles
from tests.helpers.health import PASSWORD, store_publications
from tests.stand.waiting import PATIENCE, wait_until

OUTSIDE = re.compile(r"^(?!http://127\.0\.0\.1:\d+/)")
MARKUP = '<img src=x onerror="alert(1)">' + "long" * 30
INVALID = {"code": "rest_invalid_param", "message": "Invalid content.", "data": {"status": 400}}


@pytest.fixture
def page(new_page):
    expect.set_options(timeout=PATIENCE * 1000)
    return new_page(http_credentials={"username": "admin", "password": PASSWORD})


def reload_until(page, url, text, count=1):
    def is_there():
        page.goto(url)
        return page.get_by_text(text).count() >= count

    wait_until(is_there, f"{text!r} at {url}")


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def test_an_operator_settles_everything(
    relay, channel, telegram, telegram_proxy, proxy, wordpress, page
):
    news = telegram.add_chat("the_news")
    relay.configure(http={"console_password": PASSWORD})
    stored = {"title": MARKUP, "warnings": MARKUP, "post_url": "javascript:alert(1)"}
    store_publications(relay, f"mirror:blog:{channel.id}", [stored | {"message_id": 900}])
    # Mirrored posts are drafts, so that they are not announced too.
    mirror = [{"chat": channel.id, "site": "blog", "status": "draft"}]
    start_announcing(relay, route_to(news, flood_limit=2), mirror=mirror)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    reload_until(page, relay.url, "All is well")

    # A paused route keeps its posts. Both fail once it goes on, and are retried together.
    press(page, "Pause Telegram")
    expect(page.get_by_role("heading", level=1)).to_have_text("A route is paused")
    channel.post("Ferry times")
    channel.post("Harbour fees")
    reload_until(page, relay.url, "2 items waiting")
    assert wordpress.posts() == []
    refusing = proxy.on("POST", "/wp/v2/posts", times=None).answer(400, INVALID)
    press(page, "Resume Telegram")
    reload_until(page, relay.url, "2 posts failed")
    refusing.remove()
    page.get_by_role("link", name="Review").click()
    page.get_by_label("All 2").check()
    press(page, "Retry")
    press(page, "Retry 2 posts")
    expect(page.get_by_role("status")).to_have_text("2 items queued for another try.")
    relay.settle()

    # By keyboard alone: find a post, read its attempts and retire it.
    page.goto(f"{relay.url}/publications")
    for key in ("Tab", "Enter", "Tab", *"ferry"):
        page.keyboard.press(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_text("Harbour fees")).to_have_count(0)
    page.get_by_role("link", name="Ferry times").press("Enter")
    expect(page.get_by_role("region", name="Attempts")).to_contain_text("Invalid content.")
    ferry = next(post for post in wordpress.posts() if post.title == "Ferry times")
    expect(page.get_by_role("link", name=ferry.link)).to_be_visible()
    expect(page.get_by_role("link", name="https://t.me/the_channel/")).to_be_visible()
    page.get_by_role("button", name="Retire").press("Enter")
    page.get_by_role("button", name="Retire 1 post").press("Enter")
    wait_until(lambda: wordpress.post(ferry.id).status == "trash")

    # Two uncertain announcements: one has arrived, and the other is sent again after a question.
    telegram_proxy.on("POST", "/sendMessage").drop_reply()
    telegram_proxy.on("POST", "/sendMessage").drop_request()
    wordpress.create_post("Arrived", "Text.")
    wordpress.create_post("Lost", "Text.")
    reload_until(page, relay.url, "2 announcements may or may not have arrived")
    page.get_by_role("link", name="Review").click()
    page.get_by_label("Select a1").check()
    press(page, "Mark as sent…")
    press(page, "Mark as sent: 1 announcement")
    page.get_by_role("link", name="Lost").click()
    press(page, "Send…")
    expect(page.get_by_text("readers may see it twice")).to_be_visible()
    page.get_by_role("link", name="Cancel").click()
    expect(page.get_by_role("region", name="State")).to_contain_text("uncertain")
    press(page, "Send…")
    press(page, "Send 1 announcement")
    news.wait_for_messages(2)

    # A flood is dropped in bulk, on a phone in the dark.
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    page.goto(relay.url)
    press(page, "Pause all")
    expect(page.get_by_role("status")).to_have_text("2 routes paused.")
    for number in range(3):
        wordpress.create_post(f"Flood {number}", "Text.")
    reload_until(page, relay.url, "3 announcements held back")
    press(page, "Resume all")
    page.get_by_role("link", name="Review").click()
    page.get_by_label("All 3").check()
    press(page, "Drop")
    press(page, "Drop 3 announcements")
    reload_until(page, relay.url, "All is well")
    assert titles(news) == ["Arrived", "Lost"]
    expect(page.locator(".legend li")).to_have_text(["mirrored 2", "announced 2", "had trouble 4"])
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 24)"

    for path in ("", "announcements", "publications", "item?id=p1"):
        page.goto(f"{relay.url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert page.locator("img, a[href^=javascript]").count() == 0
    assert complaints == []
    assert not any(map(OUTSIDE.match, requests))


@pytest.mark.slow
def test_an_operator_corrects_a_message_on_a_phone(relay, channel, telegram, wordpress, page):
    news = telegram.add_chat("the_news")
    relay.configure(http={"console_password": PASSWORD})
    start_announcing(relay, route_to(news), mirror=[{"chat": channel.id, "site": "blog"}])
    page.set_viewport_size({"width": 360, "height": 740})
    channel.post("Ferry times")
    wait_until(lambda: news.received, "the announcement")
    item = f"{relay.url}/item?id=a1"

    def ask(name):
        press(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    wordpress.update_post(wordpress.posts()[0].id, title="New ferry times")
    reload_until(page, item, "its title or description has changed")
    ask("Update…")
    press(page, "Update 1 announcement")
    wait_until(lambda: titles(news) == ["New ferry times"], "the edit")

    ask("Send again…")
    form = page.evaluate("Object.fromEntries(new FormData(document.forms[0]))")
    press(page, "Send again: 1 announcement")
    relay.settle()
    repeated = page.request.post(f"{relay.url}/act", form=form | {"action": "send_again"})
    assert "Nothing changed" in repeated.text()
    assert len(news.received) == 2

    page.goto(f"{relay.url}/item?id=p1")
    ask("Retire…")
    expect(page.get_by_text("1 announcement will stay in the channel")).to_be_visible()
    press(page, "Retire 1")
    reload_until(page, item, "moved its post to the trash")
    ask("Delete…")
    press(page, "Delete 1 announcement")
    reload_until(page, item, "deleted on purpose")
    assert news.visible == []
