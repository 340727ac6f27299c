"""A password that is also a word in names and addresses changes none of them."""

import json

from shared.store.mirror.tables import Publication
from tests.helpers.database import database_of
from tests.helpers.health import store_publications

WORD = "lighthouse"
ADDRESSES = """
foreach (['post_link', 'term_link', 'wp_get_attachment_url'] as $filter) {
    add_filter($filter, fn($url) => preg_replace('#//[^/]+#', '//lighthouse.example', $url));
}
"""


def test_names_and_addresses_stay_true_and_reasons_hold_no_secret(relay, telegram, wordpress):
    wordpress.add_plugin(ADDRESSES)
    chat = telegram.add_chat("lighthouse_news")
    blog = relay.settings["sites"]["blog"]
    relay.configure(
        log_format="json",
        http={"console_password": WORD},
        sites={"blog": None, WORD: blog, "public": {"url": "https://lighthouse.example"}},
        mirror=[{"chat": "@lighthouse_news", "site": WORD}],
    )
    relay.secrets.remove(WORD)
    process = relay.start()
    update = chat.album("The lighthouse\nFirst", items=2)[0]
    wordpress.wait_for_posts(1)
    # This write takes the addresses from the database.
    chat.edit(update, "The lighthouse\nSecond")
    (post,) = wordpress.wait_for_posts(1, where=lambda post: "Second" in post.content)
    relay.settle()

    assert 'src="http://lighthouse.example/' in post.content
    (item,) = relay.list()
    assert (item["site"], item["title"], item["url"]) == (WORD, "The lighthouse", post.link)
    assert item["telegram_url"].startswith("https://t.me/lighthouse_news/")
    lines = [json.loads(line) for line in process.log.splitlines() if "wordpress.mapped" in line]
    assert (lines[0]["site"], lines[0]["url"]) == (WORD, post.link)
    page = relay.http.get(f"{relay.url}/item?id={item['id']}", auth=("admin", WORD)).text
    assert post.link in page
    assert "[hidden]" not in post.content + page + relay.command("list").stdout + process.log

    reason = f"lighthouse.example says that {WORD} and {telegram.token} are wrong"
    store_publications(relay, item["route"], [{"id": 99, "state": "failed", "reason": reason}])
    with database_of(relay) as database, database.reading() as session:
        stored = session.get(Publication, 99).reason
    assert stored == "lighthouse.example says that [hidden] and [hidden] are wrong"
