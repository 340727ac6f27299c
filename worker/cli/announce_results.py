"""Runs the announcing commands' work, and tells how it fared."""

import signal
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from textwrap import indent

from shared.core.errors import BadInputError, PressrelayError, RemoteError
from shared.core.wording import counted
from shared.settings.announce import AnnounceRoute
from shared.store.outbox.tables import MAYBE_SEEN, Delivery, DeliveryState
from worker.actions import deliveries
from worker.announce.archive import plan_archive, send_archive
from worker.announce.manual import Request, find_request, preview, queue_request, why_waiting
from worker.announce.source import article_outbox
from worker.cli.common import complain, say
from worker.cli.import_progress import progress_bar
from worker.engine.relay import Relay
from worker.engine.runner import run_in_order

_IN_DOUBT = (DeliveryState.UNCERTAIN, DeliveryState.SENDING)


def announce_article(relay: Relay, routes: Sequence[AnnounceRoute], post_id: int) -> bool:
    requests = [request for route in routes if (request := find_request(relay, route, post_id))]
    if not requests:
        types = " or ".join(dict.fromkeys(name for route in routes for name in route.post_types))
        raise BadInputError(
            f"{routes[0].site} has no public {types} with id {post_id}; "
            "drafts, private and password-protected articles are never announced"
        )
    all_well, queued = True, []
    for request in requests:
        row, channel = request.row, request.route.channel
        if row and row.state in MAYBE_SEEN and row.state != DeliveryState.RETRACTED:
            all_well &= _report_earlier(relay, row)
        elif request.reason_to_skip:
            say(f"skipped in {channel}: {request.reason_to_skip}")
        elif relay.database.dry_run:
            rendered = preview(relay, request)
            cover = "with its cover" if rendered.cover else rendered.warning or "without a cover"
            text = "\n\n".join(message.html for message in rendered.messages)
            say(f"would send to {channel}, {cover}:\n{indent(text, '  ')}")
        elif row and (again := deliveries.send_again(relay, [row.id])):
            queued += again
        elif (row := queue_request(relay, request)).state == DeliveryState.PENDING:
            queued.append(row)
        else:
            all_well &= _report_earlier(relay, row)
    return deliver_and_report(relay, queued) and all_well


def deliver_and_report(relay: Relay, rows: Collection[Delivery]) -> bool:
    advice = "A running relay sends the rest."
    reports: list[bool] = []
    with _stoppable(advice):
        article_outbox(relay).deliver_now(rows, lambda row: reports.append(report(relay, row)))
    return all(reports)


def announce_archive(
    relay: Relay,
    routes: Sequence[AnnounceRoute],
    *,
    since: float | None,
    limit: int | None,
    mark_sent: bool,
) -> bool:
    all_well, plans = True, []
    for route in routes:
        try:
            plan = plan_archive(relay, route, since=since)
        except RemoteError as error:
            complain(f"{route.key}: {error}")
            all_well = False
            continue
        if mark_sent:
            plan = [r for r in plan if r.row is None or r.row.state not in _IN_DOUBT]
        if not plan:
            say(f"{route.key}: no older article is left to announce.")
        elif relay.database.dry_run:
            _report_plan(route, plan[:limit], "mark as sent" if mark_sent else "send")
        elif mark_sent:
            ids = [request.row.id for request in plan[:limit] if request.row]
            marked = deliveries.resolve(relay, ids, deliveries.Resolution.SENT)
            say(f"{route.key}: {counted(len(marked), 'article')} marked as sent.")
        else:
            plans.append(plan[:limit])
    return (not plans or _send_plans(relay, plans)) and all_well


def report(relay: Relay, row: Delivery) -> bool:
    """Print a line for it, and say whether all went well."""
    name = f"a{row.id} in {row.messenger}:{row.chat}"
    if row.state == DeliveryState.UNCERTAIN:
        complain(
            f"{name} is uncertain: {row.explanation}. Look for {row.title!r} in the channel, "
            f"then run `pressrelay resolve a{row.id}` with --sent, --resend or --drop"
        )
    elif row.state == DeliveryState.FAILED:
        complain(f"{name} failed: {row.explanation}")
    elif row.state == DeliveryState.SENDING:
        say(f"{name} is being sent by another worker")
        return True
    elif row.is_outdated:
        complain(f"{name} is sent, but {row.explanation}")
    elif row.state == DeliveryState.PENDING or row.failing_since is not None:
        complain(f"{name} is stored, and waits: {why_waiting(relay, row)}")
    else:
        say(f"{name} {row.state}: {row.explanation or row.title}")
        if row.warning:
            complain(f"{name} warning: {row.warning}")
        return True
    return False


def _report_earlier(relay: Relay, row: Delivery) -> bool:
    if row.state in _IN_DOUBT:
        return report(relay, row)
    say(f"a{row.id} in {row.messenger}:{row.chat} was {row.state} already, and is not sent again")
    return True


def _report_plan(route: AnnounceRoute, plan: Sequence[Request], deed: str) -> None:
    for number, request in enumerate(plan):
        article, row = request.article, request.row
        if row and row.state in _IN_DOUBT:
            say(f"would stop at a{row.id}, which is {row.state}: {article.title}")
            plan = plan[:number]
            break
        day = datetime.fromtimestamp(article.published_at, UTC).date()
        say(f"would {deed} in {route.channel}: post {article.id}, {day}, {article.title}")
    say(f"{route.key}: would {deed} {counted(len(plan), 'article')}.")


def _send_plans(relay: Relay, plans: Sequence[Sequence[Request]]) -> bool:
    jobs = [partial(send_archive, relay, plan) for plan in plans]
    all_well, sent = True, 0

    def on_result(result: tuple[Delivery, bool]) -> None:
        nonlocal all_well, sent
        row, is_done = result
        bar.advance()
        sent += row.state == DeliveryState.SENT
        if not is_done:
            all_well = False
            _report_stop(relay, row)
        elif row.state != DeliveryState.SENT or row.warning:
            say(f"a{row.id}, {row.title}: {row.explanation or row.warning}")

    with (
        _stoppable("Run the same command again to go on."),
        progress_bar("Announcing", sum(map(len, plans))) as bar,
    ):
        run_in_order(relay, jobs, on_result)
    say(f"{counted(sent, 'announcement')} sent.")
    return all_well


def _report_stop(relay: Relay, row: Delivery) -> None:
    if row.state in (DeliveryState.UNCERTAIN, DeliveryState.FAILED):
        report(relay, row)
    else:
        complain(f"a{row.id} could not be sent: {why_waiting(relay, row)}")
    way_past = f", or first pass over it with `pressrelay resolve a{row.id} --drop`"
    complain(
        f"{row.route} stopped there, to keep the order. Run `pressrelay archive` again to go on"
        f"{way_past if row.state == DeliveryState.FAILED else ''}."
    )


@contextmanager
def _stoppable(advice: str) -> Iterator[None]:
    """A send that is under way gets its answer first, so that it does not become uncertain."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        raise PressrelayError(f"stopped. {advice}") from None
