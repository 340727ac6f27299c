"""Gets one announcement ready to send, from the article as it is now."""

from dataclasses import dataclass, field, replace

from shared.core.errors import BadInputError, RemoteError
from shared.settings.announce import AnnounceRoute
from worker.announce.articles import Article, SiteReader
from worker.announce.covers import Cover, fetch_cover
from worker.announce.descriptions import Description, describe
from worker.announce.filters import Terms
from worker.outbox.compose import Outgoing, Story, TooLongError, compose


@dataclass(frozen=True)
class Prepared:
    story: Story
    draft: Outgoing
    cover: Cover | None
    warning: str | None = None


@dataclass(frozen=True)
class PageStory(Story):
    """A story, with what its page had to say about the description."""

    check: Description = field(default=Description(""), repr=False)


def story_of(route: AnnounceRoute, article: Article, reader: SiteReader, terms: Terms) -> PageStory:
    """What costs a request is fetched only if the template may use it."""
    template = route.template
    description = describe(article, reader, route.description_length)
    return PageStory(
        title=article.title,
        description=description.text,
        check=description,
        url=article.url,
        date=article.date,
        author=reader.author_name(article.author_id) if "author" in template else "",
        categories=terms.names(article, "categories") if "categories" in template else (),
        tags=terms.names(article, "tags") if "tags" in template else (),
    )


def story_for_edit(story: PageStory, sent_title: str, sent_digest: str | None) -> Story:
    """While the page cannot be read, a sent description neither comes nor goes."""
    trouble = story.check.trouble
    for text in story.check.choices:
        if Story(sent_title, text, story.url).digest == sent_digest:
            return replace(story, description=text)
    if isinstance(trouble, RemoteError):
        raise trouble
    return story


def pack(
    route: AnnounceRoute, story: PageStory, reader: SiteReader, cover_id: int, *, is_last_try: bool
) -> Prepared:
    """No trouble with the page or the cover keeps the announcement from going out for long."""
    if isinstance(story.check.trouble, RemoteError) and not is_last_try:
        raise story.check.trouble
    warnings = [story.check.warning]
    if cover_id:
        try:
            cover = fetch_cover(reader, cover_id)
        except (BadInputError, RemoteError) as error:
            if isinstance(error, RemoteError) and not is_last_try:
                raise
            warnings.append(without_cover(error))
        else:
            try:
                return Prepared(story, compose(route, story, has_cover=True), cover, warnings[0])
            except TooLongError as error:
                warnings.append(without_cover(error))
    warning = "; ".join(filter(None, warnings)) or None
    return Prepared(story, compose(route, story, has_cover=False), None, warning)


def without_cover(error: Exception) -> str:
    return f"the cover was left out: {error}"
