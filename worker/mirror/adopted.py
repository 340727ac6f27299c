"""Works on a post that was found and not made. Knowing less of it must never remove anything."""

import html
import mimetypes
import re
from collections.abc import Iterator, Sequence
from typing import Any

from shared.core.language import _
from shared.document.files import FileRef
from shared.store.mirror.ledger import save_upload
from shared.store.mirror.ledger_tables import FOUND_FILE, Upload
from shared.store.mirror.tables import PublicationState, RequestedAction
from shared.wordpress.marks import RETRACTED, Mark
from worker.mirror.attempt import Attempt
from worker.mirror.body import BodyBlock, join_body, split_body
from worker.mirror.fields import (
    TEXT_FIELDS,
    changed_fields,
    digest,
    hashes_of,
    is_untouched_draft,
    site_value,
)
from worker.mirror.found import date_of, own_mark
from worker.mirror.job import Job
from worker.mirror.marking import file_digest, marked_body, shows_files, text_digest
from worker.mirror.media import is_partial
from worker.mirror.own_values import words_in
from worker.mirror.ownership import revisions_of
from worker.mirror.post_reader import read_posts
from worker.mirror.render import render_job

STILL_A_DRAFT = _("its post was still a draft when the database was lost; check it and publish it")
_KEPT = ("status", "date_gmt", "author", "comment_status", "featured_media", "categories", "tags")


def leave_outdated(_: Attempt, job: Job) -> None:
    is_forced = job.requested == RequestedAction.USE_TELEGRAM and bool(job.item.parts)
    if job.row.is_outdated and job.row.post_id is not None and not is_forced:
        _leave(job)


def match_files(attempt: Attempt, job: Job) -> None:
    """Give the found files to the messages that they came from, so that none is sent again."""
    found = [upload for upload in job.uploads if upload.file_key.startswith(FOUND_FILE)]
    if not (found and job.plan.document):
        return
    served = {upload.file_key for upload in job.uploads}
    files = [file for file in job.plan.document.files if file.key not in served]
    is_whole = len(job.item.parts) >= (job.row.adopted_parts or 0)
    if pairs := list(_pair(files, found, by_order=is_whole)):
        with attempt.saving([job]) as (session, _):
            for file, upload in pairs:
                save_upload(session, upload)
                upload.file_key = file.key


def _pair(
    files: Sequence[FileRef], found: Sequence[Upload], *, by_order: bool
) -> Iterator[tuple[FileRef, Upload]]:
    spare, unpaired = list(found), []
    for file in files:
        stand_ins = [file.stand_in] if file.stand_in else []
        pairs = ((one, u) for one in (file, *stand_ins) for u in spare if _is_same_file(one, u))
        if pair := next(pairs, None):
            spare.remove(pair[1])
            yield pair
        elif not file.file_id:
            unpaired.append(file)
    # An export has its own names for files, and may lack them or hold other sizes.
    for kind in {_kind(file.name) for file in unpaired} if by_order else ():
        ours = [file for file in unpaired if _kind(file.name) == kind]
        theirs = [upload for upload in spare if _kind(upload.url or "") == kind]
        if len(ours) == len(theirs):
            yield from zip(ours, theirs, strict=True)


def _is_same_file(file: FileRef, upload: Upload) -> bool:
    _, key, size, _ = upload.file_key.split(":")
    sizes = {str(each.size) for each in (file, *file.smaller) if each.size}
    return key == file_digest(file.key) or size in sizes


def _kind(name: str) -> str:
    return (mimetypes.guess_type(name)[0] or "").partition("/")[0]


def fit_to_post(attempt: Attempt, job: Job) -> None:
    """Learn what in the post is ours, and narrow `job.notes.fields` to what is known."""
    if job.row.adopted_parts is None or not changed_fields(job):
        return
    read_posts(attempt, [job])
    if not job.is_open or job.post is None:
        return
    mark = own_mark(job.row, job.post)
    is_first = not job.row.written
    is_unfinished = is_first and _is_unfinished(attempt, job, mark)
    if is_unfinished:
        job.notes.warning = STILL_A_DRAFT
    if is_first and not (_has_news(job, mark) or job.notes.moved_files):
        _accept_as_it_is(attempt, job, mark)
        if is_unfinished and mark and _lacks_only_its_status(job, mark):
            with attempt.saving([job]):
                job.row.written = job.row.written | {"status": digest("draft")}
                job.row.own_values = job.row.own_values | {"status": "draft"}
            job.notes.warning = None
        return
    is_trusted = mark is None or _has_second_witness(job, mark)
    ours = _kept_values(job, mark) if is_first else {}
    if is_first and is_trusted:
        ours |= _own_status(job, mark)
    if is_trusted and any(name not in job.row.own_values for name in TEXT_FIELDS):
        ours |= _marked_texts(job, mark) if mark else _first_texts(attempt, job)
    with attempt.saving([job]):
        job.row.own_values = ours | job.row.own_values
        # Else an empty value would not clear them.
        stale = [name for name in ("content", "excerpt", "featured_media") if ours.get(name)]
        job.row.written = dict.fromkeys(stale) | job.row.written
    render_job(attempt.database, job)
    if is_partial(job):
        _keep_unknown_parts(job, mark)


def _has_news(job: Job, mark: Mark | None) -> bool:
    """An export may be older than the post, and dates a mere reaction as an edit."""
    saved_at = date_of({"date_gmt": (job.post or {}).get("modified_gmt")})
    written_at = mark.written_at if mark else saved_at
    return any(
        (part.is_live and not job.row.is_backlog) or part.changed_at >= written_at
        for part in job.item.parts
        if part.is_edit or "edit_date" in part.payload
    )


def _is_unfinished(attempt: Attempt, job: Job, mark: Mark | None) -> bool:
    """It is the draft that we were about to publish, and nobody has saved it since."""
    post = job.post or {}
    if not (mark and job.plan.document and mark.status == job.plan.status == "publish"):
        return False
    # A clone with no date of its own seems untouched too.
    is_original = bool(hashes_of(post)) and date_of(post) == job.date
    return is_original and is_untouched_draft(post) and not revisions_of(attempt.site, job.row)


def _lacks_only_its_status(job: Job, mark: Mark) -> bool:
    """A forward's original may have got a post of its own meanwhile."""
    has_files = bool(job.plan.document and job.plan.document.files)
    return not (job.row.is_outdated or has_files or mark.forwards or mark.size > 1)


def _has_second_witness(job: Job, mark: Mark) -> bool:
    """An editor may have pasted our block, with its mark, into an article of their own."""
    post = job.post or {}
    has_our_title = text_digest(site_value(post, "title")) == mark.title
    return has_our_title or bool(hashes_of(post)) or abs(date_of(post) - job.date) < 2


def _accept_as_it_is(attempt: Attempt, job: Job, mark: Mark | None) -> None:
    """Any difference is a person's, or what an export lacks, or a later edit's."""
    if job.plan.document is None:
        _leave(job)
        return
    fields, post = job.notes.fields, job.post or {}
    body = site_value(post, "content") or ""
    written = marked_body(mark, body, fields.get("content", "")) if mark else body
    known = set(words_in(f"{fields['title']} {fields.get('content', '')}"))
    with attempt.saving([job]):
        row = job.row
        row.written = {name: digest(value) for name, value in fields.items()}
        row.own_values = _kept_values(job, None) | row.own_values
        # Or else `rerender` would bring back older words.
        row.is_outdated = known != set(words_in(f"{site_value(post, 'title')} {written}"))


def _own_status(job: Job, mark: Mark | None) -> dict[str, str]:
    """What the author takes back goes, and only what the author took back may return."""
    if job.plan.document is None or (mark and mark.status == "publish"):
        return {"status": "publish"}
    return {"status": "draft"} if mark and mark.status == RETRACTED else {}


def _kept_values(job: Job, mark: Mark | None) -> dict[str, Any]:
    """Values that count as unchanged by the author, so that the site's stay."""
    values = {name: job.notes.fields[name] for name in _KEPT if name in job.notes.fields}
    cover = site_value(job.post or {}, "featured_media")
    if cover in {upload.attachment_id for upload in job.uploads}:
        values["featured_media"] = cover
    if mark:
        for name in values.keys() & {"categories", "tags"}:
            values[name] = [term for term in values[name] if term in mark.term_ids]
    return values


def _marked_texts(job: Job, mark: Mark) -> dict[str, str]:
    def versions(name: str) -> list[str]:
        return [site_value(job.post or {}, name) or "", job.notes.fields.get(name, "")]

    digests = {"title": mark.title, "excerpt": mark.excerpt}
    texts = {n: text for n in digests for text in versions(n) if text_digest(text) == digests[n]}
    return texts | {"content": marked_body(mark, *versions("content"))}


def _first_texts(attempt: Attempt, job: Job) -> dict[str, str]:
    """Format 1 left no mark, but publishing its draft made the post's first revision."""
    first = next(reversed(revisions_of(attempt.site, job.row)), None)
    me = first and attempt.site.get("/wp/v2/users/me", ["id"])
    if not (first and me and first.get("author") == me["id"]):
        return {}
    return {name: site_value(first, name) or "" for name in TEXT_FIELDS}


def _keep_unknown_parts(job: Job, mark: Mark | None) -> None:
    """Only its words can be brought up to date, and only if the other messages have none."""
    fields, document = job.notes.fields, job.plan.document
    on_site = site_value(job.post or {}, "content") or ""
    is_merged = job.plan.rules.keep_site_edits or job.row.is_backlog
    blocks = split_body(job.row.own_values.get("content", on_site) if is_merged else on_site)
    has_words = any(part.has_words for part in job.item.parts)
    if mark and mark.size == len(mark.message_ids):
        known = {part.message_id for part in job.item.parts}
        # Several captions each stand beside their file, in blocks that must stay as they are.
        is_blind = len(mark.captioned_ids) > 1 or not known.issuperset(mark.captioned_ids)
    else:
        is_blind = not has_words or _has_several_captions(blocks)
    served = {upload.file_key for upload in job.uploads}
    if document and any(f.file_id and not served & _keys(f) for f in document.files):
        job.notes.warning = _not_applied(_("a file that may have been replaced"))
    if is_blind:
        shown = set(words_in(f"{on_site} {site_value(job.post or {}, 'title')}"))
        captions = (part.payload.get("caption") or "" for part in job.item.parts)
        if not shown.issuperset(words_in(" ".join(captions))):
            job.notes.warning = _not_applied(_("its changed caption"))
        _leave(job)
    elif document:
        titles = job.row.own_values.get("title", ""), fields["title"]
        files = [_retitled(block, *titles) for block in blocks if shows_files(block)]
        fields["content"] = _with_files(split_body(fields.get("content", "")), files)
        for name in ("featured_media", "date_gmt"):
            fields.pop(name, None)


def _keys(file: FileRef) -> set[str]:
    return {file.key, file.stand_in.key} if file.stand_in else {file.key}


def _has_several_captions(blocks: Sequence[BodyBlock]) -> bool:
    places = [place for place, block in enumerate(blocks) if shows_files(block)]
    has_text_between = bool(places) and places[-1] - places[0] >= len(places)
    return has_text_between or any("<figcaption" in blocks[place].html for place in places)


def _with_files(blocks: Sequence[BodyBlock], files: list[BodyBlock]) -> str:
    """The files stand where the known messages' own would."""
    place = next((place for place, block in enumerate(blocks) if shows_files(block)), 0)
    words = [block for block in blocks if not shows_files(block)]
    return join_body([*words[:place], *files, *words[place:]])


def _retitled(block: BodyBlock, old: str, new: str) -> BodyBlock:
    """A picture is described by the post's title, whose old words must not stay."""

    def renamed(alt: re.Match[str]) -> str:
        is_title = html.unescape(alt[1]) == html.unescape(old)
        return f' alt="{new.replace(chr(34), "&quot;")}"' if is_title else alt[0]

    return BodyBlock(re.sub(r' alt="([^"]+)"', renamed, block.html))


def _leave(job: Job) -> None:
    is_down = job.row.state in (PublicationState.RETRACTED, PublicationState.REMOVED)
    job.outcome = PublicationState(job.row.state) if is_down else PublicationState.MAPPED
    job.notes.is_left = True


def _not_applied(what: str) -> str:
    return _(
        "the database has lost the rest of its album, so {what} is not shown; import an export of "
        "the channel to mend that",
        what=what,
    )
