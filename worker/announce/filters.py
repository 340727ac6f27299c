"""Decides whether a route wants an article."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from shared.core.hashtags import as_hashtag, hashtag_key
from shared.core.language import _
from shared.settings.announce import AnnounceRoute
from shared.wordpress.articles import Article, SiteReader, Term
from shared.wordpress.languages import covers, language_in, language_of
from shared.wordpress.taxonomies import BUILT_IN, KINDS, Taxonomy
from shared.wordpress.views import ArticleView


class Terms:
    """A site's categories and tags, asked for as they are needed, and kept for one job."""

    def __init__(self, reader: SiteReader) -> None:
        self._reader = reader
        self._known: dict[Taxonomy, dict[int, Term | None]] = defaultdict(dict)

    def load_for(self, route: AnnounceRoute, articles: Collection[Article]) -> None:
        """Ask at once for what the filter will need for all of these."""
        ids: dict[Taxonomy, set[int]] = defaultdict(set)
        for article in articles:
            for taxonomy in self._reader.taxonomies(article.type):
                ids[taxonomy].update(article.term_ids.get(taxonomy.field, ()))
        for taxonomy, some in ids.items():
            if _needs_terms(taxonomy.kind, _filters(route)[taxonomy.kind]):
                self._load(taxonomy, some)

    def names(self, article: Article, kind: str) -> list[str]:
        """Of its built-in categories or tags."""
        [taxonomy] = (taxonomy for taxonomy in BUILT_IN if taxonomy.kind == kind)
        self._load(taxonomy, article.term_ids[kind])
        terms = map(self._known[taxonomy].get, article.term_ids[kind])
        return [term.name for term in terms if term]

    def reason_to_skip(self, route: AnnounceRoute, article: Article) -> str | None:
        categories, tags = self._all_labels(route, article)
        if hit := categories.intersection(route.exclude_categories):
            return _("the route excludes its category {min}", min=min(map(str, hit)))
        if hit := tags.intersection(route.exclude_tags):
            return _("the route excludes its tag {min}", min=min(map(str, hit)))
        included = categories & set(route.include_categories) or tags & set(route.include_tags)
        if (route.include_categories or route.include_tags) and not included:
            return _("it has none of the categories and tags that the route includes")
        return None

    def is_urgent(self, route: AnnounceRoute, article: Article) -> bool:
        """A tag counts as the hashtag that a message would make of it."""
        categories, tags = self._all_labels(route, article)
        hashtags = {hashtag_key(as_hashtag(tag) or "") for tag in tags if isinstance(tag, str)}
        return bool(
            categories & set(route.urgent_categories) or hashtags & set(route.urgent_hashtags)
        )

    def _all_labels(self, route: AnnounceRoute, article: Article) -> list[set[int | str]]:
        """Of its categories, and of its tags."""
        self.load_for(route, [article])
        return [
            {
                label
                for taxonomy in self._reader.taxonomies(article.type)
                if taxonomy.kind == kind
                for label in self._labels(article, taxonomy)
            }
            for kind in KINDS
        ]

    def _labels(self, article: Article, taxonomy: Taxonomy) -> Iterator[int | str]:
        """The id, name and slug of each of its terms, and of their parents."""
        waiting, seen = list(article.term_ids.get(taxonomy.field, ())), {0}
        while waiting:
            if (term_id := waiting.pop()) not in seen:
                seen.add(term_id)
                yield term_id
                if term := self._known[taxonomy].get(term_id):
                    yield from (term.name.casefold(), term.slug.casefold())
                    waiting.append(term.parent)

    def _load(self, taxonomy: Taxonomy, ids: Collection[int]) -> None:
        known = self._known[taxonomy]
        while missing := set(ids) - known.keys() - {0}:
            found = self._reader.terms(taxonomy, missing)
            known.update(dict.fromkeys(missing) | found)
            ids = [term.parent for term in found.values()]


class Languages:
    """A route's choice of them. An article's costs a request for its page."""

    def __init__(self, route: AnnounceRoute) -> None:
        self._wanted = route.languages
        self._by_address: dict[str, str] = {}

    def reason_to_skip(self, view: ArticleView) -> str | None:
        if not self._wanted:
            return None
        sign = language_in(view.article.url)
        language = self._by_address.get(sign) or language_of(view)
        # A folder such as /it/ may be a category's, until a page has shown it to be a language's.
        if sign and covers(sign, language):
            self._by_address[sign] = language
        if any(covers(wanted, language) for wanted in self._wanted):
            return None
        if not language:
            return _("the route chooses languages, and its page names none")
        return _("the route does not take its language, {language}", language=language)


def _filters(route: AnnounceRoute) -> dict[str, tuple[int | str, ...]]:
    return {
        "categories": route.include_categories + route.exclude_categories + route.urgent_categories,
        "tags": route.include_tags + route.exclude_tags + route.urgent_hashtags,
    }


def _needs_terms(kind: str, wanted: Collection[int | str]) -> bool:
    """A tag's id is in the article. A category may be wanted for its parent's sake."""
    return any(kind == "categories" or isinstance(term, str) for term in wanted)
