"""The reader in a chaos run, and a person who deletes messages meanwhile."""

import random
import time

from tests.chaos.judge import story
from tests.stand.mtproto import MTProto

MUST_BE_ZERO = ("sessions destroyed, no freeze",)
_MOST_OUTSTANDING = 5
_SECONDS_WITHOUT_RIGHTS = 8


def add_reader(stack, relay, telegram, seed):
    """A tenth of its requests fail, to the end."""
    mtproto = stack.enter_context(MTProto(telegram))
    relay.configure(telegram={"reader": mtproto.settings()})
    mtproto.random_faults(seed)
    return mtproto


def reader_figures(mtproto, saboteur):
    # A frozen process cannot close its connection, so the next holder's destroys the session.
    excused = sum(
        any(heard_at - 1 < at < came_at for at in saboteur.frozen_at)
        for heard_at, came_at in mtproto.overlaps
    )
    return {
        "sessions destroyed by a freeze": excused,
        "sessions destroyed, no freeze": mtproto.duplicated - excused,
        "reader's logins": mtproto.logins,
        "reader's requests": len(mtproto.calls),
        "reader's requests spoilt": mtproto.spoilt,
    }


class Deleter:
    """Deletes public posts' messages, so that only a few at a time have yet to be followed."""

    def __init__(self, seed, channel, mtproto, wordpress, stopped):
        self._channel, self._wordpress, self._stopped = channel, wordpress, stopped
        self._dice, self._seat = random.Random(seed), mtproto.seat(channel)
        self.trashed_without_rights = 0

    def run(self, expected, count):
        """It marks in `expected` what it deletes."""
        single = [post for post in expected if len(post.message_ids) == 1]
        deleted, has_lost_rights = 0, False
        while (waiting := deleted - self._trashed()) > 0 or deleted < count:
            if self._stopped.wait(1):
                return
            public = set(map(story, self._wordpress.ever_public()))
            left = [post for post in single if not post.is_deleted and story(post) in public]
            few = min(_MOST_OUTSTANDING - waiting, count - deleted)
            # The last message of a chat is never taken for deleted.
            if few <= 0 or len(left) <= few:
                continue
            if deleted >= count / 2 and not has_lost_rights:
                if not waiting:
                    self._without_rights(self._dice.sample(left, few))
                    deleted, has_lost_rights = deleted + few, True
                continue
            self._delete(self._dice.sample(left, few))
            deleted += few

    def _without_rights(self, posts):
        before, self._seat.status = self._trashed(), "member"
        self._delete(posts)
        for status in ("member", "left", "kicked"):
            self._seat.status = status
            time.sleep(_SECONDS_WITHOUT_RIGHTS)
        self.trashed_without_rights = self._trashed() - before
        self._seat.status = "administrator"

    def _delete(self, posts):
        for post in posts:
            post.is_deleted = True
            self._channel.delete(*post.message_ids)

    def _trashed(self):
        return len(self._wordpress.posts("trash"))
