"""An article, as the outbox reads it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Self

from shared.core.errors import RemoteError
from shared.document.document import Document
from shared.document.files import File, FileRef
from shared.settings.announce import AnnounceRoute
from shared.store.outbox.claims import DeliveryClaim
from shared.store.outbox.tables import Delivery
from shared.wordpress.articles import Article
from shared.wordpress.covers import fetch_cover
from shared.wordpress.descriptions import Description, describe
from worker.announce.filters import Terms
from worker.engine.relay import Relay
from worker.outbox.dispatch import Outbox
from worker.outbox.source import version_of


def article_outbox(relay: Relay) -> Outbox:
    return Outbox(relay, ArticleSource.of_claim)


class ArticleSource:
    _article: Article

    def __init__(
        self,
        relay: Relay,
        route: AnnounceRoute,
        post_type: str,
        post_id: int,
        check_lease: Callable[[], None] = lambda: None,
    ) -> None:
        self._route, self._type, self._id = route, post_type, post_id
        self._reader, self._check_lease = relay.site_reader(route.site), check_lease
        self._terms = Terms(self._reader)
        self._is_read = False
        self.terms: str | None = None
        self.warning: str | None = None

    @classmethod
    def of_claim(cls, relay: Relay, claim: DeliveryClaim) -> Self:
        return cls(relay, claim.route, claim.row.post_type, claim.row.post_id, claim.lease.check)

    def modified_at(self) -> float | None:
        if self._is_read:
            article = next(iter(self._reader.among(self._type, [self._id])), None)
        elif article := self._reader.read(self._type, self._id):
            self._article, self._is_read = article, True
        self.terms = self._article.terms if article else None
        return article.modified_at if article else None

    def is_gone(self) -> bool:
        return self._reader.is_surely_hidden(self._type, self._id)

    def reason_to_skip(self) -> str | None:
        return self._terms.reason_to_skip(self._route, self._article)

    def read(self, *, is_last_try: bool) -> Document:
        document, description = self._document()
        if isinstance(description.trouble, RemoteError) and not is_last_try:
            raise description.trouble
        self.warning = description.warning
        return replace(document, cover=self._cover if self._article.cover_id else None)

    def read_for_edit(self, sent: Delivery) -> Document:
        document, description = self._document()
        had_cover = any(piece.has_cover for piece in sent.shown)
        document = replace(document, cover=self._cover if had_cover else None)
        for text in description.choices:
            if any(piece.version == version_of(sent.title, text) for piece in sent.shown):
                return replace(document, excerpt=text)
        if isinstance(description.trouble, RemoteError):
            raise description.trouble
        return document

    def open(self, file: FileRef) -> File:
        self._check_lease()
        return fetch_cover(self._reader, int(file.key))

    def is_up(self) -> bool:
        """For any of the route's post types, since the article's own may be gone."""
        for post_type in self._route.post_types:
            self._check_lease()
            with suppress(RemoteError):
                self._reader.listing(post_type, 0, 1, orderby="id")
                return True
        return False

    @property
    def _cover(self) -> FileRef:
        return FileRef(str(self._article.cover_id), "cover", "image/*")

    def _document(self) -> tuple[Document, Description]:
        """What costs a request is fetched only if the template may use it."""
        article, reader, template = self._article, self._reader, self._route.template
        description = describe(article, reader, self._route.description_length)
        names = {
            taxonomy: self._terms.names(article, taxonomy) if taxonomy in template else ()
            for taxonomy in ("categories", "tags")
        }
        author = reader.author_name(article.author_id) if "author" in template else ""
        document = Document(
            title=article.title,
            excerpt=description.text,
            url=article.url,
            hashtags=tuple(names["tags"]),
            template_values={"date": article.date, "author": author, **names},
        )
        return document, description
