"""One site may have two names in the settings. A message still gets one post there."""

from dataclasses import replace

from shared.core.language import _
from shared.store.mirror.tables import PublicationState
from shared.store.mirror.twins import twin_with_post
from shared.store.site_records import names_of_site
from worker.mirror.attempt import Attempt
from worker.mirror.slugs import post_slug
from worker.mirror.trash import is_withdrawn


def leave_to_twins(attempt: Attempt) -> None:
    """The first publication to choose its slug makes the post, and the others are skipped."""
    jobs = [job for job in attempt.open_jobs() if job.row.slug is None and job.plan.document]
    jobs = [job for job in jobs if job.row.post_id is None and not is_withdrawn(job)]
    if not jobs or len(attempt.settings.sites) == 1:
        return
    with attempt.database.reading() as session:
        names = names_of_site(session, attempt.settings, attempt.claim.site)
    for job in jobs if len(names) > 1 else ():
        plan = job.plan
        with attempt.saving([job]) as (session, _now):
            if twin := twin_with_post(session, job.row, names):
                reason = _(
                    "site {site} is the same site, and has it as p{id}", site=twin.site, id=twin.id
                )
                client_of = attempt.settings.client_of_site
                if client_of(job.row.site) not in (None, client_of(twin.site)):
                    reason = _("the same site has it already, under another name in the settings")
                routing = replace(plan.routing, skip_reason=reason)
                job.plan = replace(plan, routing=routing, document=None)
                job.outcome = PublicationState.SKIPPED
            elif plan.document:
                job.row.slug = post_slug(plan.document.title, job.row.key)
