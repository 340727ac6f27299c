"""The summaries of an import, an undo and a rerender."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from rich.filesize import decimal

from shared.core.errors import RemoteError
from shared.core.wording import counted
from shared.store.mirror.publications import site_states
from shared.store.mirror.tables import Publication, PublicationState
from shared.telegram.export.files import Absence
from worker.cli.common import complain, say
from worker.engine.relay import Relay
from worker.history.tally import Effect, Tally
from worker.mirror.backlog import Work, results
from worker.mirror.dispatch import is_unfinished
from worker.mirror.tags import new_tags

_MOST_NAMED = 10
_EFFECTS = {
    Effect.UPDATE: "to update",
    Effect.RESTORE: "to bring back from the trash",
    Effect.NONE: "already mirrored",
}


def report_tally(relay: Relay, site: str, tally: Tally) -> None:
    posts, albums = counted(tally.posts[Effect.CREATE], "post"), counted(tally.albums, "album")
    say(f"  {posts} to create, {albums} among them")
    for effect, words in _EFFECTS.items():
        if count := tally.posts[effect]:
            say(f"  {counted(count, 'post')} {words}")
    say(f"  {counted(tally.files, 'file')}, {decimal(tally.file_bytes)}")
    for absence in Absence:
        if count := tally.absences[absence]:
            say(f"  warning: {counted(count, 'file')} {absence}; a link to Telegram stands in")
    if relay.database.dry_run:
        say(f"  {_new_tags(relay, site, tally.tags)}")
    for reason, count in tally.skipped.most_common():
        say(f"  {counted(count, 'message')} skipped: {reason}")
    if tally.reached_limit:
        say("  The limit is reached, and later messages were not looked at.")


def _new_tags(relay: Relay, site: str, tags: Mapping[str, str]) -> str:
    try:
        names = new_tags(relay.wordpress(site), tags) if tags else []
    except RemoteError as error:
        return f"{counted(len(tags), 'tag')}; the site could not say which are new: {error}"
    more = ", ..." if len(names) > _MOST_NAMED else ""
    return f"{counted(len(names), 'new tag')}: {', '.join(names[:_MOST_NAMED])}{more}".rstrip(": ")


@dataclass
class Ending:
    """How a job's publications stand when it is over."""

    states: Counter[str] = field(default_factory=Counter)
    """Of the finished ones."""
    incomplete: int = 0
    bodies_kept: int = 0
    rechecks: int = 0
    failed: list[str] = field(default_factory=list)
    waiting: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, relay: Relay, work: Work) -> "Ending":
        ending = cls()
        problems = {name: site.explanation for name, site in site_states(relay.database).items()}
        for row in results(relay, work):
            ending._add(row, problems.get(row.site))
        return ending

    def _add(self, row: Publication, site_problem: str | None) -> None:
        if row.state == PublicationState.FAILED:
            self.failed.append(f"message {row.message_id} (p{row.id}) failed: {row.explanation}")
        elif is_unfinished(row):
            reason = site_problem or (row.explanation if row.failures else None)
            self.waiting[reason or "their route is paused"] += 1
        else:
            self.states[row.state] += 1
            self.incomplete += row.state == PublicationState.MAPPED and bool(row.warnings)
            self.bodies_kept += "content" in (row.conflicts or ())
            self.rechecks += row.recheck_at is not None

    def report(self, verdict: str, words: Mapping[PublicationState, str]) -> bool:
        """Print the closing lines, and say whether all went well."""
        all_well = not (self.failed or self.waiting)
        (first, first_words), *others = words.items()
        counts = [f"{counted(self.states[first], 'post')} {first_words}"]
        counts += [f"{self.states[state]:,} {text}" for state, text in others if self.states[state]]
        say(f"{verdict if all_well else 'Not finished'}: {', '.join(counts)}.")
        if self.bodies_kept:
            say(f"{counted(self.bodies_kept, 'post')} kept the body that a person has edited.")
        if self.rechecks:
            say(
                f"{counted(self.rechecks, 'post')} had a request that went unanswered, "
                "and will be checked once more by `pressrelay run`."
            )
        complain_of(self.failed)
        for reason, count in self.waiting.most_common(_MOST_NAMED):
            complain(f"{counted(count, 'post')} still waiting: {reason}")
        if not all_well:
            complain("Nothing is lost. Run the same command again once the cause is put right.")
        return all_well


def complain_of(lines: Iterable[str]) -> None:
    for line in lines:
        complain(line)
