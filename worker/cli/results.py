"""Tells how publications fared in a one-shot command."""

import time
from collections.abc import Collection, Iterable
from functools import partial

from shared.core.wording import counted
from shared.store.mirror.claims import Snapshot
from shared.store.mirror.post_links import linkers_of
from shared.store.mirror.publications import site_states
from shared.store.mirror.tables import Publication, PublicationState
from worker.cli.common import complain, say
from worker.engine.relay import Relay
from worker.mirror.cleanup import CleanupResult
from worker.mirror.dispatch import is_unfinished, publish_now
from worker.mirror.job import plan_for
from worker.mirror.site_zone import zone_for_dry_run


def publish_and_report(relay: Relay, ids: Collection[int]) -> bool:
    """Also updates the posts that link to these, since no worker may be running."""
    rows = publish_now(relay, ids)
    publish_now(relay, linkers_of(relay.database, [*ids]).difference(ids))
    return report_publications(relay, rows)


def report_publications(relay: Relay, rows: Iterable[Publication]) -> bool:
    """Print a line for each, and say whether all went well."""
    sites = site_states(relay.database)
    all_well = True
    for row in rows:
        site_problem = sites[row.site].explanation if row.site in sites else None
        if row.state == PublicationState.FAILED:
            complain(f"p{row.id} failed: {row.explanation}")
            all_well = False
        elif row.state == PublicationState.HELD and row.due_at is None:
            complain(f"p{row.id} is held: {row.explanation}")
            all_well = False
        elif not is_unfinished(row):
            say(f"p{row.id} {_result(row)}")
            for warning in (row.warnings or "").splitlines():
                complain(f"p{row.id} warning: {warning}")
        elif row.lease_until > time.time():
            say(f"p{row.id} wordpress.deferred: another worker has it")
        elif problem := (row.explanation if row.failures else site_problem):
            complain(f"p{row.id} is stored, and waits to be tried again: {problem}")
            all_well = False
        else:
            say(f"p{row.id} wordpress.deferred: its site is busy, or its route is paused")
    return all_well


def report_intention(relay: Relay, item: Snapshot) -> None:
    """What publishing would do, for a dry run."""
    name = f"{item.row.key} on {item.row.site}"
    if item.row.state == PublicationState.HELD:
        say(f"would hold {name}: {item.row.explanation}")
        return
    plan = plan_for(relay.settings, item, partial(zone_for_dry_run, relay, warn=complain))
    if plan.document is None:
        verb = "skip" if item.row.post_id is None else "retract"
        say(f"would {verb} {name}: {plan.routing.skip_reason}")
        return
    verb = "create" if item.row.post_id is None else "update"
    files = counted(len(plan.document.files), "file")
    say(f"would {verb} {name}: {plan.document.title} ({plan.status}, {files})")


def report_cleanup(findings: Iterable[CleanupResult], *, dry_run: bool) -> bool:
    all_well = True
    for found in findings:
        name = f"{found.item} {found.noun} {found.slug} on {found.site}"
        if found.failed:
            complain(f"{name} could not be checked: {found.outcome}")
            all_well = False
        else:
            say(f"{name}: {'would be marked as ' if dry_run else ''}{found.outcome}")
    return all_well


def _result(row: Publication) -> str:
    if row.is_album and row.due_at is not None and row.due_at != row.recheck_at:
        seconds = max(0, row.due_at - time.time())
        return (
            f"staged: the album waits up to {seconds:.0f} s for more parts; "
            "then a running relay or `pressrelay flush` publishes it"
        )
    return f"{row.state}: {row.explanation or row.post_url}"
