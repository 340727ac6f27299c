"""Each rule of the protocol, the patch that switches it off, and the story that then goes wrong.

The plugin's rules are switched off in its stand-in, which tests/contract/ holds to the real one.
"""

from dataclasses import dataclass

from tests.simulation.ambushes import Ambush, simulate_ambush
from tests.simulation.patches import Patch
from tests.simulation.story import simulate


@dataclass(frozen=True)
class Rule:
    patches: tuple[Patch, ...]
    story: Ambush | int
    """A number is a seed of the main story."""
    damage: str
    """What the judge must find without it."""
    behind: tuple[Patch, ...] = ()
    """Another rule that guards the same. It is off both with this one and without."""


def play(story):
    return simulate_ambush(story) if isinstance(story, Ambush) else simulate(story)[0]


def _in(module):
    return lambda function, old, new: (Patch(module, function, old, new),)


_publish = _in("worker.mirror.publish")
_writes = _in("worker.mirror.writes")
_reconcile = _in("worker.mirror.reconcile")
_media = _in("worker.mirror.media")
_attempt = _in("worker.mirror.attempt")
_ownership = _in("worker.mirror.ownership")
_edits = _in("worker.mirror.site_edits")
_dispatch = _in("worker.mirror.dispatch")
_send, _sync, _decide = (_in(f"worker.outbox.{name}") for name in ("send", "sync", "decide"))
_leases = _in("shared.store.leases")
_plugin = _in("tests.memory.site_plugin")

_FENCE = (
    *_leases("Lease.locked", "if r.lease_token == self.token and r.lease_until > deadline", ""),
    *_leases("Lease.check", "if not self._database.dry_run:", "if False:"),
)
_VERSION = _plugin("PluginCall._write", "not is_newer or ", "")
_OUTWAIT = _reconcile("_outwait_keyed_create", "if left > 0:", "if False:")
_UNCHANGED_ROW = (
    *_in("worker.outbox.attempt")(
        "DeliveryAttempt.is_untouched", "row.progress == self.claimed.progress", "True"
    ),
    *_in("shared.store.tables")("Stateful._check_transition", "if self.state", "if False and self"),
)

RULES = {
    "a post is created as a draft": Rule(
        _publish("_first_status", 'if is_whole else "draft"', ""),
        Ambush("plain", "create", "late"),
        "duplicates",
    ),
    "only the lease's holder stores anything": Rule(
        _FENCE, Ambush("plain", "update", "frozen", "edit"), "stale texts"
    ),
    "a write is recorded before it is sent": Rule(
        _writes("_note_creating", "row.create_sent = True", "pass"),
        Ambush("plain", "create", "late"),
        "stray drafts",
    ),
    "a failed search is not 'absent'": Rule(
        _reconcile(
            "_look_up",
            "    owners = {",
            "    try:\n"
            "        list(attempt.site.find(attempt.route_of(jobs[0]), ['id'], slug='any'))\n"
            "    except RemoteError:\n"
            "        return {job: [] for job in jobs}\n"
            "    owners = {",
        ),
        Ambush("plain", "create", "late", "searches_fail"),
        "stray drafts",
    ),
    "the recheck waits for two timeouts": Rule(
        _in("shared.store.mirror.claims")("recheck_time", "2 * settings", "0 * settings"),
        Ambush("plain", "update", "late", "edit"),
        "stale texts",
    ),
    "the recheck deletes extra drafts": Rule(
        _reconcile("finish_recheck", "if job.row.create_sent and", "if False and"),
        Ambush("plain", "create", "late"),
        "stray drafts",
    ),
    "the recheck rewrites older values": Rule(
        _reconcile("finish_recheck", "if at >= since", "if False"),
        Ambush("plain", "update", "late", "edit"),
        "stale texts",
    ),
    "a worker that lost its lease asks for a recheck": Rule(
        _attempt("Attempt.under_lease", "self._ask_for_rechecks()", "pass"),
        Ambush("plain", "update", "frozen", "edit"),
        "stale texts",
    ),
    "an upload is recorded before it is sent": Rule(
        _media(
            "_Uploads._begin",
            "save_upload(session, upload)\n            note_in_flight",
            "note_in_flight",
        ),
        Ambush("plain", "upload", "killed"),
        "orphans after cleanup",
    ),
    "a post is read before it is changed": Rule(
        _edits("_merge", "if job.post is None or name not in job.post:", "if True:"),
        Ambush("plain", "read", "slow", "note"),
        "editors' notes lost",
    ),
    "a post must still be ours": Rule(
        _ownership("judge", "if bears_our_sign(row, post):", "if True:"),
        Ambush("plain", "read", "slow", "restore filter"),
        "strangers' posts changed",
    ),
    "the database records what is due": Rule(
        _dispatch("sweep", "sites_with_work(relay.database)", "[]"),
        Ambush("plain", "create", "killed"),
        "work never finished",
    ),
    "plugin: a key gets no second post": Rule(
        _plugin(
            "PluginCall._write",
            "if not post_id:\n            slug =",
            "if False:\n            slug =",
        ),
        Ambush("plugin", "create", "late"),
        "duplicates",
        behind=_VERSION,
    ),
    "plugin: a slug of ours gets no second post": Rule(
        _plugin("PluginCall._write", 'if r.slug in (slug, f"{slug}__trashed")', "if False"),
        Ambush("plugin", "create", "late", "off"),
        "duplicates",
        behind=_OUTWAIT,
    ),
    "plugin: a write's version must be the newest": Rule(
        _VERSION, Ambush("plugin", "create", "late", "filter"), "public though filtered"
    ),
    "plugin: the post must be as it was read": Rule(
        _plugin("PluginCall._write", 'rows[post_id].stamp != write["stamp"]', "False"),
        Ambush("plugin", "update", "slow", "note"),
        "editors' notes lost",
    ),
    "plugin: a higher version ends an unanswered write": Rule(
        _reconcile(
            "end_open_writes", "open_write(attempt, job, now)", "job.row.write_version -= 1"
        ),
        Ambush("plugin", "create", "late", "filter"),
        "public though filtered",
    ),
    "plugin: a version that comes twice counts as unanswered": Rule(
        _plugin("PluginCall._write", "if is_repeat:", "if False:"),
        Ambush("plugin", "create", "repeated", "filter"),
        "public though filtered",
        behind=_in("worker.mirror.adopt")(
            "find_unrecorded_post", "if not posts and _may", "if False and _may"
        ),
    ),
    "plugin: the announcer knows a post before the mirror has its id": Rule(
        _in("worker.announce.origins")("_makers", "if keyed_creates(row)", "if False"),
        Ambush("two-way", "create", "killed"),
        "announced in its own channel",
    ),
    "plugin: a write names its epoch": Rule(
        _plugin("PluginCall._writes", 'call["epoch"] != epoch', "False"),
        Ambush("plugin", "create", "late", "filter reinstall"),
        "public though filtered",
    ),
    "plugin off: a lost post is looked for by its mark": Rule(
        _reconcile("_search_by_mark", "if not keyed_creates(row):", "if True:"),
        Ambush("plugin", "create", "unanswered", "gone rename"),
        "duplicates",
    ),
    "plugin off: an unanswered create is waited for": Rule(
        _OUTWAIT, Ambush("plugin", "create", "late", "off filter"), "public though filtered"
    ),
    "plugin off: plain writes carry their version": Rule(
        _writes("_write_alike", "{} if epoch else versions[job]", "{}"),
        Ambush("coming", "update", "late", "edit"),
        "stale texts",
    ),
    "outbox: `sending` is stored before the request": Rule(
        _send(
            "Send._begin",
            "DeliveryState.SENDING, None, locked.now",
            "row.state, row.due_at, locked.now",
        ),
        Ambush("telegram", "send", "killed"),
        "announced twice",
    ),
    "outbox: an unanswered send is not made again": Rule(
        _send("Send._store", " and not answer.maybe_done", ""),
        3,
        "announced twice",
    ),
    "outbox: a dead worker's send becomes uncertain": Rule(
        _in("shared.store.outbox.claims")(
            "_release_abandoned", "session.scalars(sending).all()", "()"
        ),
        Ambush("telegram", "send", "killed"),
        "work never finished",
    ),
    "outbox: only the lease's holder sends": Rule(
        _FENCE, Ambush("telegram", "read", "frozen"), "announced twice", behind=_UNCHANGED_ROW
    ),
    "outbox: a repeat has the first request's key": Rule(
        _in("worker.outbox.find")(
            "_request_again", "key=piece.key", "key=attempt.destination.new_key()"
        ),
        Ambush("webhook", "send", "unanswered"),
        "announced twice",
    ),
    "outbox: a key is trusted only within its life": Rule(
        _decide("decide", " and lands_by < (row.repeat_until or 0)", ""),
        Ambush("webhook", "send", "killed", "long_stop"),
        "announced twice",
    ),
    "outbox: an article must be public when it is sent": Rule(
        _in("shared.wordpress.articles")("_is_public", " and not protected", ""),
        Ambush("telegram", "read", "slow", "hide"),
        "announced though old or hidden",
    ),
    "outbox: a crosspost waits for an unanswered one": Rule(
        _in("shared.store.outbox.turns")("_doubt_ends_at", "if not route.sends_whole:", "if True:"),
        Ambush("crosspost", "send", "late"),
        "out of order",
    ),
    "outbox: an edit waits for an unanswered one": Rule(
        _sync("_end_if_in_doubt", "ends_at <= attempt.claimed_at", "True"),
        Ambush("crosspost", "edit", "late"),
        "stale",
    ),
}
