"""Decides whether a route wants an article."""

from collections.abc import Collection, Iterator

from shared.settings.announce import AnnounceRoute
from shared.wordpress.articles import Article, SiteReader, Term


class Terms:
    """A site's categories and tags, asked for as they are needed, and kept for one job."""

    def __init__(self, reader: SiteReader) -> None:
        self._reader = reader
        self._known: dict[str, dict[int, Term | None]] = {"categories": {}, "tags": {}}

    def load_for(self, route: AnnounceRoute, articles: Collection[Article]) -> None:
        """Ask at once for what the filter will need for all of these."""
        for taxonomy, wanted in _filters(route).items():
            if _needs_terms(taxonomy, wanted):
                self._load(taxonomy, {n for a in articles for n in a.term_ids[taxonomy]})

    def names(self, article: Article, taxonomy: str) -> list[str]:
        self._load(taxonomy, article.term_ids[taxonomy])
        terms = map(self._known[taxonomy].get, article.term_ids[taxonomy])
        return [term.name for term in terms if term]

    def reason_to_skip(self, route: AnnounceRoute, article: Article) -> str | None:
        self.load_for(route, [article])
        categories, tags = (set(self._labels(article, name)) for name in ("categories", "tags"))
        if hit := categories.intersection(route.exclude_categories):
            return f"the route excludes its category {min(map(str, hit))}"
        if hit := tags.intersection(route.exclude_tags):
            return f"the route excludes its tag {min(map(str, hit))}"
        included = categories & set(route.include_categories) or tags & set(route.include_tags)
        if (route.include_categories or route.include_tags) and not included:
            return "it has none of the categories and tags that the route includes"
        return None

    def _labels(self, article: Article, taxonomy: str) -> Iterator[int | str]:
        """The id, name and slug of each of its terms, and of their parents."""
        waiting, seen = list(article.term_ids[taxonomy]), {0}
        while waiting:
            if (term_id := waiting.pop()) not in seen:
                seen.add(term_id)
                yield term_id
                if term := self._known[taxonomy].get(term_id):
                    yield from (term.name.casefold(), term.slug.casefold())
                    waiting.append(term.parent)

    def _load(self, taxonomy: str, ids: Collection[int]) -> None:
        known = self._known[taxonomy]
        while missing := set(ids) - known.keys() - {0}:
            found = self._reader.terms(taxonomy, missing)
            known.update(dict.fromkeys(missing) | found)
            ids = [term.parent for term in found.values()]


def _filters(route: AnnounceRoute) -> dict[str, tuple[int | str, ...]]:
    return {
        "categories": route.include_categories + route.exclude_categories,
        "tags": route.include_tags + route.exclude_tags,
    }


def _needs_terms(taxonomy: str, wanted: Collection[int | str]) -> bool:
    """A tag's id is in the article. A category may be wanted for its parent's sake."""
    return any(taxonomy == "categories" or isinstance(term, str) for term in wanted)
