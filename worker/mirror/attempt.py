"""The work under one lease on the publications that a worker has claimed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import structlog

from shared.core.errors import (
    DatabaseUnavailableError,
    LeaseLostError,
    PressrelayError,
    RemoteError,
)
from shared.core.reasons import Fault
from shared.store.database import Session
from shared.store.mirror.claims import PublicationBatch, Unanswered, WriteKind, ask_for_recheck
from shared.wordpress.client import Resource
from shared.wordpress.replies import WORDPRESS
from worker.engine.relay import Relay
from worker.mirror.job import Job

log = structlog.get_logger()


class SiteTroubleError(Exception):
    """The site failed a request, so the attempt asks it for nothing more."""


def is_site_trouble(error: Exception | None) -> bool:
    return (
        isinstance(error, RemoteError)
        and error.service == WORDPRESS
        and error.fault in (Fault.PASSING, Fault.SETUP)
    )


class Attempt:
    def __init__(self, relay: Relay, claim: PublicationBatch) -> None:
        self.relay = relay
        self.settings = relay.settings
        self.database = relay.database
        self.claim = claim
        self.lease = claim.lease
        self.site = relay.wordpress(claim.site)
        self.jobs = [Job(item) for item in claim.items]
        self.batch_size = 0
        """The most writes that it has sent in one request."""
        self.batch_seconds: list[float] = []
        self.batch_failed = False
        self.batch_refused = False

    def open_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.is_open]

    def each(
        self, step: Callable[["Attempt", Job], None], jobs: Iterable[Job] | None = None
    ) -> None:
        for job in self.jobs if jobs is None else jobs:
            if job.is_open:
                with self.blaming([job]):
                    step(self, job)

    @contextmanager
    def blaming(self, jobs: Sequence[Job]) -> Iterator[None]:
        """A failure inside ends these jobs. The others go on, unless the site is at fault."""
        self.lease.check()
        try:
            yield
        except (LeaseLostError, DatabaseUnavailableError, SiteTroubleError):
            raise
        except Exception as error:
            if not isinstance(error, PressrelayError):
                log.exception("unexpected error", item=" ".join(f"p{job.id}" for job in jobs))
            for job in jobs:
                if job.is_open:
                    job.error = error
            if is_site_trouble(error):
                raise SiteTroubleError from error

    @contextmanager
    def saving(self, jobs: Sequence[Job]) -> Iterator[tuple[Session, float]]:
        """Change `job.row` under the lease. Gives the transaction and the time."""
        with self.database.transaction() as session:
            rows, now = self.lease.locked(session, [job.id for job in jobs])
            for job in jobs:
                job.row = rows[job.id]
            yield session, now

    @contextmanager
    def under_lease(self) -> Iterator[None]:
        """Keep the lease alive. If it is lost, whatever was in flight gets a recheck."""
        try:
            with self.lease.kept_alive():
                yield
        except (LeaseLostError, DatabaseUnavailableError):
            self._ask_for_rechecks()
            raise

    def route_of(self, job: Job) -> str:
        """The collection that holds this job's post."""
        row = job.row
        # Until the site may hold a post, the settings can still change their mind.
        fixed = row.post_type if row.post_id is not None or row.create_sent else None
        return self.site.route_of_type(fixed or job.plan.rules.post_type)

    def post_route(self, job: Job, post_id: int | None = None) -> str:
        """Of the job's own post, or of another in its collection."""
        return f"{self.route_of(job)}/{post_id or job.row.post_id}"

    def read_post(
        self, job: Job, fields: Sequence[str], post_id: int | None = None
    ) -> Resource | None:
        if not (post_id or job.row.post_id):
            return None
        self.lease.check()
        return self.site.get(self.post_route(job, post_id), fields, context="edit")

    def delete(self, route: str, *, force: bool) -> None:
        self.lease.check()
        self.site.delete(route, force=force)

    def by_collection(self, jobs: Iterable[Job]) -> list[list[Job]]:
        """The open ones among these, in the groups that one request can ask about."""
        groups: dict[str, list[Job]] = {}
        for job in jobs:
            if job.is_open:
                groups.setdefault(self.route_of(job), []).append(job)
        return list(groups.values())

    def _ask_for_rechecks(self) -> None:
        # Should this fail too, the row itself still says that a write was in flight.
        with suppress(DatabaseUnavailableError):
            for job in self.jobs:
                if write := job.unanswered:
                    ask_for_recheck(self.database, self.settings, job.id, write)


def note_in_flight(job: Job, now: float, kind: WriteKind) -> None:
    """Record a write as in flight. Call it while saving, before the request."""
    job.row.in_flight_at = now
    job.unanswered = Unanswered(now, kind)


def note_settled(job: Job) -> None:
    """Record that the write's outcome is known. Call it while saving."""
    job.row.in_flight_at = None
    job.unanswered = None
