"""Gets one announcement ready to send, from the article as it is now."""

from dataclasses import dataclass

from shared.errors import BadInputError, RemoteError
from shared.settings.announce import AnnounceRoute
from worker.announce.articles import Article, SiteReader
from worker.announce.composing import Draft, Story, TooLongError, compose
from worker.announce.covers import Cover, fetch_cover
from worker.announce.filters import Terms
from worker.announce.wording import describe


@dataclass(frozen=True)
class Parcel:
    story: Story
    draft: Draft
    cover: Cover | None
    warning: str | None = None


def story_of(route: AnnounceRoute, article: Article, reader: SiteReader, terms: Terms) -> Story:
    """What costs a request is fetched only if the template may use it."""
    template = route.template
    return Story(
        title=article.title,
        description=describe(
            article.excerpt,
            article.content,
            title=article.title,
            url=article.url,
            length=route.description_length,
        ),
        url=article.url,
        date=article.date,
        author=reader.author_name(article.author_id) if "author" in template else "",
        categories=terms.names(article, "categories") if "categories" in template else (),
        tags=terms.names(article, "tags") if "tags" in template else (),
    )


def pack(
    route: AnnounceRoute, story: Story, reader: SiteReader, cover_id: int, *, is_last_try: bool
) -> Parcel:
    """No trouble with the cover keeps the announcement from going out for long."""
    warning = None
    if cover_id:
        try:
            cover = fetch_cover(reader, cover_id)
        except (BadInputError, RemoteError) as error:
            if isinstance(error, RemoteError) and not is_last_try:
                raise
            warning = without_cover(error)
        else:
            try:
                return Parcel(story, compose(route, story, has_cover=True), cover)
            except TooLongError as error:
                warning = without_cover(error)
    return Parcel(story, compose(route, story, has_cover=False), None, warning)


def without_cover(error: Exception) -> str:
    return f"the cover was left out: {error}"
