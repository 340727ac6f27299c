"""From Telegram messages to a WordPress post, in two pure steps.

`compose` reads the messages into a document and says what it needs from the site. `render` writes
that document as blocks, with whatever the site could provide.
"""

from worker.mirror.rendering.composing import Article, compose
from worker.mirror.rendering.page import render

__all__ = ["Article", "compose", "render"]
