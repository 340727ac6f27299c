"""What the tests of the mirror read from the site and from the relay."""

import re
from contextlib import closing

from selectolax.lexbor import LexborHTMLParser

from shared.settings.load import load_settings
from tests.stand.waiting import wait_until
from worker.engine.relay import Relay
from worker.health.status import list_items, status_report

EDITORS_NOTE = "\n\n<!-- wp:paragraph -->\n<p>An editor's note</p>\n<!-- /wp:paragraph -->"


def by_title(wordpress, **which):
    posts = wordpress.posts(**which)
    titled = {post.title: post for post in posts}
    assert len(titled) == len(posts), f"a title is there twice: {posts}"
    return titled


def blocks(post):
    return re.findall(r"<!-- wp:([\w-]+)", post.content)


def links(post):
    """Each link's address, by its words."""
    return {a.text(): a.attributes["href"] for a in LexborHTMLParser(post.content).css("a")}


def pictures(wordpress, post):
    """The bytes of the pictures in a post's body, in their order."""
    files = {file.id: file.data for file in wordpress.media()}
    return [files[int(number)] for number in re.findall(r"wp-image-(\d+)", post.content)]


def items(relay, state=None):
    """What `list --json` prints, without the cost of a process."""
    return _ask(relay, lambda product: [*list_items(product, state)])


def wait_for_problem(relay, words):
    """Wait until `status` gives a reason with these words, and return it."""
    seen = []

    def told():
        seen[:] = _ask(relay, status_report)["problems"]
        return next((problem for problem in seen if words in problem), None)

    return wait_until(told, lambda: f"{words!r} among {seen}", pause=0.1)


def _ask(relay, question):
    product = Relay(load_settings(relay.config_path))
    with closing(product.database):
        return question(product)
