"""A person at a real pseudo-terminal, who reads the prompts and types."""

import os
import select

from tests.stand.processes import Part


class Terminal(Part):
    """Runs one command of a stand's `Relay`, in its folder and with its `env`."""

    def __init__(self, relay, *words):
        self._relay, self._words = relay, words
        self._shown = b""
        self._read_up_to = 0

    def _open(self):
        self._keyboard, tty = os.openpty()
        self._cleanup.callback(os.close, self._keyboard)
        self._cleanup.callback(os.close, tty)
        # A session's leader that opens a terminal is controlled by it, as after a login.
        attach = ["sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', os.ttyname(tty)]
        self.process = self._spawn(
            [*attach, self._relay.executable, *self._words],
            self._new_folder("terminal") / "shell.log",
            cwd=self._relay.folder,
            env={"PATH": os.environ["PATH"], "NO_COLOR": "1", "COLUMNS": "100"} | self._relay.env,
        )

    @property
    def screen(self):
        """All that was shown or echoed, with wrapped lines joined."""
        return " ".join(self.raw.split())

    @property
    def raw(self):
        while select.select([self._keyboard], [], [], 0)[0]:
            self._shown += os.read(self._keyboard, 65536)
        return self._shown.decode(errors="replace")

    def expect(self, text):
        """Wait for this text, after the last one that was expected."""
        try:
            self.process.wait_for(lambda: text in self.screen[self._read_up_to :], repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.raw}") from None
        self._read_up_to = self.screen.index(text, self._read_up_to) + len(text)

    def answer(self, question, typed=""):
        self.expect(question)
        self.process.wait_for(lambda: self.raw.endswith(": "), "the end of the prompt")
        self.press(f"{typed}\n")

    def press(self, keys):
        os.write(self._keyboard, keys.encode())

    def finish(self):
        """The exit code."""
        self.process.wait_for(lambda: self.raw and not self.process.alive, "the command's end")
        assert "Traceback" not in self.screen, self.raw
        return self.process.code
