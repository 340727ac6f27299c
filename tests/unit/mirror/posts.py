"""Builds messages, renders them against a site that has everything, and reads the result."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from shared.core.hashtags import hashtag_key
from shared.document.document import Document
from shared.settings.mirror import MirrorRoute
from shared.telegram.messages import parse_message
from shared.telegram.to_document.compose import compose
from shared.wordpress.blocks.markup import Attachment
from shared.wordpress.blocks.post import Assets, PostFields, render
from worker.mirror.filters import route_post

CHAT = {"id": -1001234567890, "type": "channel", "title": "Harbour", "username": "harbour"}
NEW_YEAR = 1_767_225_600


def rules(**settings):
    return MirrorRoute(**{"chat": CHAT["id"], "site": "blog", **settings})


def units(string):
    return len(string.encode("utf-16-le")) // 2


def entities(text, *marks):
    """Each mark is an entity's type, the words it covers, and optionally its other fields."""
    return [
        {"type": kind, "offset": units(text[: text.index(words)]), "length": units(words)}
        | (more[0] if more else {})
        for kind, words, *more in marks
    ]


def message(text=None, *marks, message_id=7, **fields):
    if text is not None:
        fields |= {"text": text, "entities": entities(text, *marks)}
    return parse_message({"message_id": message_id, "date": NEW_YEAR, "chat": CHAT, **fields})


def file(key, **fields):
    return {"file_id": f"id-{key}", "file_unique_id": key, **fields}


def photo(key, caption=None, *marks, **fields):
    if caption:
        fields |= {"caption": caption, "caption_entities": entities(caption, *marks)}
    return message(photo=[file(key, width=1280, height=960)], **fields)


def rich(*blocks, **fields):
    return message(rich_message={"blocks": list(blocks), **fields})


def paragraph(*text):
    return {"type": "paragraph", "text": list(text)}


@dataclass
class Post:
    article: Document
    page: PostFields

    @property
    def title(self):
        return self.article.title

    @property
    def html(self):
        """The content without its block comments."""
        return re.sub(r"\n*<!-- /?wp:.*?-->\n*", "", self.page.content)

    @property
    def blocks(self):
        return re.findall(r"<!-- wp:([a-z-]+)", self.page.content)

    @property
    def words(self):
        return LexborHTMLParser(self.html.replace("<br>", "\n")).text()

    @property
    def words_in_sight(self):
        """All that a reader sees before opening anything."""
        tree = LexborHTMLParser(self.html)
        for node in reversed(tree.css("details > :not(summary)")):
            node.decompose()
        alts = [image.attributes["alt"] or "" for image in tree.css("img")]
        return " ".join([self.page.title, self.page.excerpt, tree.text(), *alts])

    def select(self, selector):
        return LexborHTMLParser(self.html).css(selector)

    def texts(self, selector):
        return [node.text() for node in self.select(selector)]

    def values(self, selector, attribute):
        return [node.attributes.get(attribute) for node in self.select(selector)]

    @property
    def links(self):
        return self.values("a", "href")


def post(*messages, missing=(), tag_urls=None, post_urls=None, **settings):
    route = rules(**settings)
    article = compose(messages, route)
    wanted = [each.stand_in if each.key in missing else each for each in article.files]
    attachments = {
        each.key: Attachment(number, f"https://site.test/{each.key}")
        for number, each in enumerate(wanted, 1)
        if each and each.key not in missing
    }
    if tag_urls is None:
        keys = map(hashtag_key, route_post(messages, route).tags)
        tag_urls = {key: f"https://site.test/tag/{key}" for key in keys}
    return Post(article, render(article, Assets(attachments, tag_urls, post_urls or {}), route))


def body(text, *marks, **settings):
    """A post whose title takes nothing from the text."""
    return post(message(f"Title\n\n{text}", *marks), **settings)
