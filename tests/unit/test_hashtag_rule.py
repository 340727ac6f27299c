"""What a hashtag is, judged by the real TDLib, and what the filters make of it."""

import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from shared.core.hashtags import hashtag_spans
from shared.settings.mirror import MirrorRoute
from shared.telegram.messages import parse_message
from tests.stand.exports import History, bold
from tests.stand.telegram_text import utf16_length, with_detected
from tests.unit.export.exported import CHAT, read_items
from worker.mirror.filters import route_post

# TDLib may know letters that are newer than Python's Unicode. A dot could start an address.
ANY_SIGN = st.characters(exclude_categories=("Cn", "Cs", "Cc"), exclude_characters=".:")
TELLING = [*"####@_·/& \n1aяकिා😀²\u200c\u200d\ufe0f", "@chat", "#tag", "x" * 255]


@settings(max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(TELLING) | ANY_SIGN, max_size=12).map("".join))
@example("#a#b #1_ ##c #d@ab #e@abc# a/#f &#g; #h·i #किताबें#j")
@example("example.com/#a https://example.com/?b=#c пример.рф/#d #e.f")
@example(f"#{'a' * 256}@chat #{'a' * 257}@chat #b@{'c' * 33} #{'1' * 256}d")
def test_hashtags_are_those_of_tdlib_but_run_on_past_a_combining_mark(text):
    theirs = {e["offset"]: e["length"] for e in with_detected(text) if e["type"] == "hashtag"}
    ours = {utf16_length(text[:start]): text[start:end] for start, end in hashtag_spans(text)}

    assert ours.keys() == theirs.keys()
    for offset, hashtag in ours.items():
        assert utf16_length(hashtag) >= theirs[offset]
        more = hashtag.encode("utf-16-le")[2 * theirs[offset] :].decode("utf-16-le")
        assert not more or more[0] == "\u200d" or unicodedata.category(more[0]) in ("Mn", "Mc")


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("#किताबें", "किताबें"),
        ("#کتاب\u200cها", "کتاب\u200cها"),
        ("#کتاب\u200c", "کتاب"),
        ("#ශ්\u200dරී", "ශ්\u200dරී"),
        ("#ලංකා@the_channel", "ලංකා"),
        ("#ព័ត៌មាន", "ព័ត៌មាន"),
        ("#\ufe0f\u20e3and/#ad\ufe0f", "ad"),
    ],
)
def test_an_excluded_hashtag_is_found_whole_live_and_in_an_export(tmp_path, written, name):
    text = f"Words {written} more"
    history = History()
    history.post([bold(text)])
    history.post([bold(text[:-6]), text[-6:]])
    messages = [item.arrival.message for item in read_items(history.write(tmp_path))]
    # The first release stored an export's hashtags cut short.
    cut = [{"type": "hashtag", "offset": text.rindex("#"), "length": 2}]
    for entities in (with_detected(text), cut):
        live = {"message_id": 1, "date": 0, "chat": CHAT, "text": text, "entities": entities}
        messages.append(parse_message(live))
    route = MirrorRoute(
        chat=CHAT["id"], site="blog", exclude_hashtags=[name], sync_tags_from_hashtags=True
    )

    for message in messages:
        routing = route_post([message], route)
        assert routing.tags == (name,)
        assert "exclude_hashtags" in routing.skip_reason
