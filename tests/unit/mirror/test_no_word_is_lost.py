"""Each word of a message is in its post's title or body, and no title has a hole."""

import re
from dataclasses import dataclass, field
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.mirror.posts import entities, file, message, post
from tests.unit.mirror.test_properties import seeded

pytestmark = pytest.mark.slow

# Each @ becomes a word of its own, which can then be looked for.
WORD = re.compile(r"(?i)w\d+w")
PLAIN = ("w@w", None)
ANYWHERE = [
    *(PLAIN, PLAIN, PLAIN, ("W@w", None), ("w@w", "bold"), ("w@w", "italic"), ("w@w", "code")),
    *(("#W@w", "hashtag"), ("#W@w", None), ("W@w.com", "url"), ("w@w", "text_link")),
]
INSIDE = [*ANYWHERE, ("#w@w", "hashtag"), ("https://w@w.org/a", "url"), ("--w@w", None)]
ASIDES = [("w@w", "spoiler"), ("w@w", "strikethrough")]

sentences = st.tuples(
    st.lists(st.sampled_from(INSIDE), max_size=1),
    st.just([PLAIN]),
    st.lists(st.sampled_from(INSIDE), max_size=3),
    st.just([PLAIN]),
    st.lists(st.sampled_from(ANYWHERE), max_size=1)
    | st.sampled_from(INSIDE).map(lambda last: [("to", None), last]),
).map(lambda parts: [token for part in parts for token in part])
jumbles = st.lists(st.sampled_from([*INSIDE, *ASIDES]), min_size=1, max_size=18)
hashtags = st.lists(st.just(("#w@w", "hashtag")), min_size=1, max_size=3)
later_lines = st.tuples(
    st.sampled_from(["\n", "\n", "\n\n", "\n- ", "\n  - ", "\n1. ", ":\n"]),
    sentences | jumbles | hashtags,
)
texts = st.tuples(sentences | jumbles | hashtags, st.lists(later_lines, max_size=5))
routes = st.fixed_dictionaries(
    {},
    optional={
        "sync_tags_from_hashtags": st.just(True),
        "category_ids_by_hashtag": st.just({f"w{number}w": [1] for number in range(12)}),
        "cover": st.sampled_from(["featured", "once", "both", "body"]),
        "title_template": st.sampled_from(
            ["Fixed", "News: {{ title }}", "{{ title[:9] }}", "{{ text }}"]
        ),
        "footer_template": st.just("{{ channel }}"),
        "embed_videos": st.just(False),
        "link_to_telegram": st.just(True),
        "language": st.just("ru"),
    },
)


@dataclass
class Author:
    numbers: count = field(default_factory=count)
    lines: list[str] = field(default_factory=list)

    def write(self, first, later=(), **fields):
        text, marks = "", []
        for opening, tokens in [("", first), *later]:
            words = [word.replace("@", str(next(self.numbers))) for word, _ in tokens]
            kinds = zip(words, tokens, strict=True)
            marks += [(kind, word) for word, (_, kind) in kinds if kind]
            text += opening + " ".join(words)
        self.lines += text.split("\n")
        marks = [(*m, {"url": "https://a.test"}) if m[0] == "text_link" else m for m in marks]
        return message(caption=text, caption_entities=entities(text, *marks), **fields)

    def owed_words(self):
        """All but those of the leading and trailing lines of hashtags."""
        lines = [line for line in self.lines if line]
        for end in (0, -1):
            while lines and re.fullmatch(r"(#\w+ ?)+", lines[end]):
                lines.pop(end)
        return set(WORD.findall(" ".join(lines)))


FILES = [{}, {"photo": [file("a")]}, {"photo": [file("b")]}, {"video": file("v")}]


@settings(seeded, max_examples=250)
@given(
    st.lists(st.tuples(texts, st.sampled_from(FILES)), min_size=1, max_size=3),
    routes,
    st.sets(st.sampled_from("av")),
)
def test_each_word_is_in_the_title_or_the_body(album, route, missing):
    author = Author()
    messages = [author.write(*text, **attached) for text, attached in album]
    rendered = post(*messages, missing=missing, **route)
    assert author.owed_words() <= set(WORD.findall(f"{rendered.title} {rendered.words}"))


@settings(seeded, max_examples=150)
@given(sentences, routes)
def test_a_title_is_never_a_sentence_with_a_hole(sentence, route):
    author = Author()
    written = author.write(sentence, [("\n", [PLAIN])])
    title = post(written, **route | {"title_template": None}).title
    assert WORD.findall(title) == WORD.findall(author.lines[0])
