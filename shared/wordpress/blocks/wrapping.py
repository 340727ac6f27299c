"""Makes a word that is wider than a phone's screen wrap.

WordPress strips `wbr` and the CSS for it from an Author's post, and an invisible space would be
copied with an address or a hash. But core's own style for a column breaks words, in any theme.
"""

import re
from collections.abc import Iterator

from shared.document import tree
from shared.document.text import long_words
from shared.wordpress.blocks.inline import element
from shared.wordpress.blocks.markup import Markup
from shared.wordpress.blocks.writer import write_blocks

_LONG_WORD = long_words()
_LONG_IN_A_HEADING = long_words(16)
_FITS_BY_ITSELF = (tree.Code, tree.Formula, tree.Table, tree.Embed)


def write_wrapping(block: tree.Block, markup: Markup) -> str:
    html = write_blocks([block], markup)
    is_wide = not isinstance(block, _FITS_BY_ITSELF) and any(_long_words_in(block))
    return _in_a_column(html, markup) if is_wide else html


def write_footer(footer: str, markup: Markup) -> str:
    html = markup.block("html", element("div", footer))
    words = re.sub(r"&#?\w+;", "&", re.sub(r"<[^<>]*>", "", footer))
    return _in_a_column(html, markup) if _LONG_WORD.search(words) else html


def _long_words_in(block: tree.Block) -> Iterator[str]:
    for part in tree.walk([block]):
        pattern = _LONG_IN_A_HEADING if isinstance(part, tree.Heading) else _LONG_WORD
        yield from pattern.findall(part.text.string)
        if isinstance(part, tree.Media) and part.kind == "document":
            yield from pattern.findall(part.file.title)


def _in_a_column(html: str, markup: Markup) -> str:
    column = markup.block("column", element("div", html, {"class": "wp-block-column"}))
    return markup.block("columns", element("div", column, {"class": "wp-block-columns"}))
