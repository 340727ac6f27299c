"""The taxonomies of a post type. Those whose terms have parents count as categories."""

from collections.abc import Sequence
from dataclasses import dataclass

from shared.wordpress.client import WordPressClient

KINDS = ("categories", "tags")


@dataclass(frozen=True)
class Taxonomy:
    field: str
    """Where a post has its terms' ids."""
    kind: str
    namespace: str = "wp/v2"

    @property
    def route(self) -> str:
        return f"/{self.namespace}/{self.field}"


BUILT_IN = tuple(Taxonomy(kind, kind) for kind in KINDS)


def taxonomies_of(client: WordPressClient, post_type: str) -> Sequence[Taxonomy]:
    """The built-in two, which the type may lack, and then its own."""
    found = client.request("GET", "/wp/v2/taxonomies", {"type": post_type})
    own = (
        Taxonomy(
            str(taxonomy.get("rest_base") or name),
            "categories" if taxonomy.get("hierarchical") else "tags",
            str(taxonomy.get("rest_namespace") or "wp/v2"),
        )
        for name, taxonomy in (found.items() if isinstance(found, dict) else ())
        if isinstance(taxonomy, dict)
    )
    return (*BUILT_IN, *(taxonomy for taxonomy in own if taxonomy.field not in KINDS))
