"""One site of the soak: its channel, the other people who write on it, and an import."""

import random
import re
import time

from tests.chaos.judge import count_damage
from tests.chaos.script import Expected, Mix, write_channel
from tests.stand.exports import History, bold

_MIX = Mix(kinds=(98, 1.5, 0.5), edits=(90, 8, 2), repeats=0.05)
_WAVE = 200
_MOST_OUTSTANDING = 100
_STRANGERS_STATUSES = ("publish", "publish", "draft", "private", "pending")
_IMPORT_KILLS = 3
# WordPress counts a category's posts at each save, so a run's time would grow with its square.
_NO_COUNTS = """add_filter('register_taxonomy_args', fn($args) => [
    'update_count_callback' => '__return_null',
] + $args);"""


class Site:
    def __init__(self, wordpress, channel, seed, count):
        self.wordpress, self.channel, self.count = wordpress, channel, count
        self.expected, self.imported, self.strangers = [], [], []
        self.updates = self.public = self._public_imports = self._sightings = 0
        self._dice, self._held_back = random.Random(seed), []
        wordpress.add_plugin(_NO_COUNTS)
        self.strangers += [wordpress.upload(), wordpress.create_post("Story 0, by a stranger")]

    def go_on(self):
        """Post the next wave once most of the last is public. False when none is left."""
        new = self.wordpress.ever_public()[self._sightings :]
        self._sightings += len(new)
        self._public_imports += sum(seen.title.startswith("Old") for seen in new)
        # An album that is public before its caption has no title of ours yet.
        self.public += sum(not re.search("^Old|by a stranger", seen.title) for seen in new)
        written = len(self.expected)
        if written - self.public > min(_MOST_OUTSTANDING, self.count // 12):
            return True
        if written < self.count:
            self._post_wave(written, min(_WAVE, self.count - written))
            return True
        self._push(self._held_back)
        self._held_back = []
        return False

    def _post_wave(self, first, size):
        channel, dice = self.channel, self._dice
        updates, expected = write_channel(
            channel, channel.telegram, dice, size, first=first, mix=_MIX
        )
        self.expected += expected
        # Half of the edits come a wave later, and so find their posts public.
        now, self._held_back = self._held_back, []
        for update in updates:
            is_late = "edited_channel_post" in update and dice.random() < 0.5
            (self._held_back if is_late else now).append(update)
        self._push(now)
        channel.authored.clear()
        # Among our ids, with a title like ours and one of our tags.
        title = f"Story {first + dice.randrange(size)}, by a stranger"
        tags = [tag.id for tag in self.wordpress.tags()[:1]]
        status = dice.choice(_STRANGERS_STATUSES)
        self.strangers.append(self.wordpress.create_post(title, status=status, tags=tags))

    def _push(self, updates):
        self.updates += len(updates)
        for update in updates:
            self.channel.telegram.push(update)

    def run_import(self, relay, chat, count, stopped):
        """Kills it a few times, and runs it again until it succeeds. Gives the number of runs."""
        history, dice = History(chat.id), random.Random(count)
        for number in range(count):
            self.imported.append(post := Expected(f"Old story {number}", f"It is {number}.", []))
            history.post([bold(post.title), f"\n{post.words}"])
        folder, runs = history.write(relay.folder / "export"), 0
        while not stopped.is_set():
            process, runs = relay.start("import", folder), runs + 1
            goal = count * (runs - dice.random()) / _IMPORT_KILLS
            while process.alive and not stopped.is_set():
                time.sleep(1)
                if runs <= _IMPORT_KILLS and self._public_imports > goal:
                    process.kill()
            if process.code == 0:
                break
        return runs

    def damage(self, for_review):
        wanted = self.expected + self.imported
        return count_damage(self.wordpress, wanted, for_review, self.strangers)
