"""The outbox, with both of its sources."""

from shared.settings.announce import AnnounceRoute
from shared.store.outbox.claims import DeliveryClaim
from worker.announce.source import ArticleSource
from worker.crosspost.source import PostSource
from worker.engine.relay import Relay
from worker.outbox.dispatch import Outbox
from worker.outbox.source import Source


def outbox_of(relay: Relay) -> Outbox:
    return Outbox(relay, _open_source)


def _open_source(relay: Relay, claim: DeliveryClaim) -> Source:
    kind = ArticleSource if isinstance(claim.route, AnnounceRoute) else PostSource
    return kind.of_claim(relay, claim)
