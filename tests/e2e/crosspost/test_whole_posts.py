"""What readers of the other channel get."""

import pytest

from tests.helpers.crosspost import essay, files, texts, words
from tests.stand import media, showcase
from tests.stand.telegram_updates import message_of

pytestmark = pytest.mark.quick

BIG = {"size": 30_000_000, "duration": 83}


def test_five_paragraphs_three_photos_and_a_video_arrive_as_one_message(
    relay, channel, max_channel, database_url
):
    pictures, clip = [media.image() for _ in range(3)], media.video()
    text = essay(5, 150) + "\n\nРеклама. ООО «Ромашка», erid: 2Vtzq"
    channel.album(text, [pictures[0], channel.attachment("video", clip), *pictures[1:]])
    relay.route(max_channel)
    relay.settle()

    assert texts(max_channel) == [text]
    assert files(max_channel) == [pictures[0], clip, *pictures[1:]]
    [item] = relay.list()
    assert (item["kind"], item["state"], item["site"]) == ("announcement", "sent", None)
    assert item["route"] == f"crosspost:{channel.id}:max:{max_channel.id}"
    assert item["url"] == "https://t.me/the_channel/1"


def test_formatting_is_as_typed(relay, channel, copy_channel):
    update = channel.post(
        "<b>Bold <i>both</i></b> <u>under</u> <s>gone</s> <tg-spoiler>who</tg-spoiler> "
        '<a href="https://example.org/?a=1&amp;b=2">a link</a> <code>x &lt; y</code>\n'
        "- one\n  - two\n\n\n<blockquote>Quoted</blockquote>\n"
        "<blockquote expandable>Folded</blockquote>\n"
        '<pre><code class="language-python">if a:\n    b()</code></pre>'
    )
    relay.route(copy_channel)
    relay.settle()

    [copy], original = copy_channel.received, message_of(update)
    assert copy.text == original["text"]
    assert sorted(copy.entities, key=str) == sorted(original["entities"], key=str)


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\n\n\n"])
def test_a_first_line_that_could_be_a_title_changes_nothing(relay, channel, copy_channel, gap):
    update = channel.post(
        f"<b>Short news</b>{gap}<blockquote expandable>One\nTwo</blockquote>\n<pre>a\n b</pre>"
    )
    relay.route(copy_channel)
    relay.settle()

    [copy], original = copy_channel.received, message_of(update)
    assert (copy.text, copy.entities) == (original["text"], original["entities"])


def test_a_rich_message_keeps_its_heading_and_its_pictures_captions(relay, channel, max_channel):
    showcase.post_highlights(channel)
    relay.route(max_channel)
    relay.settle()

    html = max_channel.received[-1].body["text"]
    assert html.startswith("<b>A short guide to the lake</b>\n\n")
    assert "the bell.\n\n<i>The north shore from Heron Island</i>" in html
    assert "\n☑ Tell someone your route\n☐ Check" in html


def test_max_masks_a_spoiler_and_links_to_it(relay, channel, max_channel):
    channel.post('The killer is <tg-spoiler><a href="https://example.org/x">Bob</a></tg-spoiler>.')
    channel.album("Guess", 2, has_media_spoiler=True)
    relay.route(max_channel, language="ru")
    relay.settle()

    assert texts(max_channel) == [
        "The killer is ▒▒▒▒▒.\n\nПоказать спойлер",
        "Показать спойлер\n\nGuess",
    ]
    assert max_channel.received[0].links == ["https://t.me/the_channel/1"]
    assert files(max_channel) == []
    assert [item["warnings"] for item in relay.list()] == [[], []]


def test_telegram_keeps_a_file_hidden(relay, channel, copy_channel):
    channel.photo("Guess", has_media_spoiler=True)
    relay.route(copy_channel)
    relay.settle()
    assert [message.has_spoiler for message in copy_channel.received] == [True]


@pytest.mark.parametrize("kind", ["video", "animation", "audio", "voice", "document"])
def test_each_kind_of_file_arrives(relay, channel, telegram, target, kind):
    update = getattr(channel, kind)("Here")
    relay.route(target)
    relay.settle()
    assert (texts(target), files(target)) == (["Here"], [telegram.file_of(update).read_bytes()])


def test_every_kind_of_post_arrives(relay, channel, target):
    showcase.post_every_kind(channel)
    relay.route(target, include_kinds=showcase.ROUTE["include_kinds"])
    relay.settle()
    assert {item["state"] for item in relay.list()} == {"sent"}


def test_a_voice_message_that_max_refuses_goes_as_a_file(relay, channel, max_api, max_channel):
    max_api.takes_opus = False
    channel.voice("Listen")
    relay.route(max_channel)
    relay.settle()
    [message] = max_channel.received
    assert [file.kind for file in message.attachments] == ["file"]


def test_a_file_that_cannot_be_had_is_a_link(relay, channel, max_channel):
    picture = media.image()
    channel.album("Both", [picture, channel.attachment("video", **BIG)])
    channel.document("Setup", file={"file_name": "setup.exe"})
    relay.route(max_channel)
    relay.settle()

    assert texts(max_channel) == [
        "Video (1:23) · Watch in Telegram\n\nBoth",
        "setup.exe · Open in Telegram\n\nSetup",
    ]
    assert files(max_channel) == [picture]
    assert max_channel.received[0].links == ["https://t.me/the_channel/2"]
    first, second = (item["warnings"][0] for item in relay.list())
    assert "clip.mp4 is only a link" in first and "file is too big" in first
    assert "extension is forbidden" in second


def test_the_same_bot_sends_a_big_video_on_without_fetching_it(
    relay, channel, telegram, copy_channel
):
    channel.video("Big", file=BIG)
    relay.route(copy_channel)
    relay.settle()
    assert [message.kind for message in copy_channel.received] == ["video"]
    assert telegram.called("getFile") == []


def test_a_long_post_is_split_at_paragraphs(relay, channel, target):
    text, picture = essay(5, 800), media.image()
    channel.photo(f"<b>{text}</b>", picture)
    relay.route(target, footer_template='From <a href="{{ url }}">{{ channel }}</a>')
    relay.settle()

    assert len(target.received) > 1
    assert "\n\n".join(texts(target)) == f"{text}\n\nFrom {channel.title}"
    assert files(target) == [picture]


def test_max_takes_an_album_of_documents_one_by_one(relay, channel, max_channel):
    documents = [media.document() for _ in range(3)]
    for number, update in enumerate(
        channel.album(None, [channel.attachment("document", data) for data in documents])
    ):
        channel.edit(update, f"Part {number}")
    relay.route(max_channel)
    relay.settle()
    assert (texts(max_channel), files(max_channel)) == (["Part 0", "Part 1", "Part 2"], documents)


def test_link_buttons_are_buttons_or_links(relay, channel, max_channel):
    row = [{"text": "Buy", "url": "https://example.org/buy"}, {"text": "👍", "callback_data": "1"}]
    channel.post("Sale", reply_markup={"inline_keyboard": [row]})
    channel.audio("Song", reply_markup={"inline_keyboard": [row]})
    relay.route(max_channel)
    relay.settle()

    text, song = max_channel.received
    assert [button["url"] for [button] in text.buttons] == ["https://example.org/buy"]
    assert (song.text, song.links) == ("Song\n\nBuy", ["https://example.org/buy"])


def test_a_reply_and_a_link_point_to_the_copy(relay, channel, target):
    first = message_of(channel.post("First"))
    channel.post('See <a href="https://t.me/the_channel/1">this</a>', reply_to_message=first)
    channel.post("Lost", reply_to_message=first | {"message_id": 999})
    relay.route(target)
    relay.settle()

    original, reply, _ = target.received
    assert reply.reply_to == (getattr(original, "mid", None) or original.message_id)
    assert reply.links == [relay.list()[0]["message_url"]]
    assert texts(target)[1:] == ["See this", "In reply to an earlier post\n\nLost"]


def test_a_reply_that_max_refuses_says_what_it_answers(relay, channel, max_api, max_channel):
    max_api.takes_replies = False
    channel.photo("Second", reply_to_message=message_of(channel.post("First")))
    relay.route(max_channel)
    relay.settle()

    reply = max_channel.received[1]
    assert (reply.text, len(reply.images)) == ("In reply to an earlier post\n\nSecond", 1)
    assert reply.links == [relay.list()[0]["message_url"]]


def test_a_quiz_becomes_text_that_keeps_its_secret(relay, channel, max_channel):
    options = [{"text": "Yes", "voter_count": 0}, {"text": "No", "voter_count": 0}]
    poll = {"question": "Ready?", "options": options, "explanation": "Because"}
    channel.post(poll=poll | {"correct_option_id": 1})
    relay.route(max_channel)
    relay.settle()
    [text] = texts(max_channel)
    assert text.startswith("Ready?\n\n• Yes\n• No\nVote in Telegram")
    assert "Because" not in text and words(text).count("No") == 1


def test_filters_and_text_rules_apply(relay, channel, max_channel):
    channel.post("Advert #ad")
    channel.post("News from Telegram\nSubscribe!")
    rules = {"strip_lines": ["subscribe"], "replace": [{"text": "Telegram", "by": "MAX"}]}
    relay.route(max_channel, exclude_hashtags=["ad"], **rules)
    relay.settle()
    assert texts(max_channel) == ["News from MAX"]
    assert "#ad" in relay.list("skipped")[0]["reason"]


def test_a_web_page_arrives_as_a_file_and_each_caption_stays(relay, channel, telegram, target):
    names = "terms.pdf", "logo.svg"
    album = channel.album(None, [channel.attachment("document", file_name=n) for n in names])
    for update, name in zip(album, names, strict=True):
        channel.edit(update, f"About {name}")
    relay.route(target)
    relay.settle()
    assert [word for word in words(*texts(target)) if word in names] == list(names)
    assert files(target) == [telegram.file_of(update).read_bytes() for update in album]


def test_no_card_gives_a_spoiler_away(relay, channel, target):
    link = '<a href="https://example.org/bob">Bob</a>'
    channel.post(f"It was {link}")
    channel.post(f"It was <tg-spoiler>{link}</tg-spoiler>, says https://example.org/news")
    relay.route(target)
    relay.settle()
    key = "link_preview_options" if hasattr(target, "username") else "disable_link_preview"
    assert [bool(getattr(message, key)) for message in target.received] == [False, True]
