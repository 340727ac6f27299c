"""Fits a route to its post type, so that what the type cannot hold stays in the body."""

from shared.settings.mirror import MirrorRoute
from shared.store.mirror.tables import Publication
from worker.engine.relay import Relay


def fixed_post_type(row: Publication) -> str | None:
    """Until the site may hold a post, the settings can still change their mind."""
    return row.post_type if row.post_id is not None or row.create_sent else None


def fit_to_type(relay: Relay, row: Publication, rules: MirrorRoute) -> MirrorRoute:
    """Raises `RemoteError` while the site cannot tell."""
    if rules.cover == "body" and not rules.sync_tags_from_hashtags:
        return rules
    features = relay.wordpress(row.site).features_of_type(fixed_post_type(row) or rules.post_type)
    return rules.model_copy(
        update={
            "cover": rules.cover if features.has_cover else "body",
            "sync_tags_from_hashtags": rules.sync_tags_from_hashtags and features.has_tags,
        }
    )
