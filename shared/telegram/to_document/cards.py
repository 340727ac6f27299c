"""Reads what a message holds beside text and files: polls, places, contacts and the like."""

from collections.abc import Iterable, Iterator

from shared.document.layout import lay_out
from shared.document.links import phone_url, safe_url
from shared.document.text import EMPTY, Text
from shared.document.text_rules import rewrite
from shared.document.tree import (
    Block,
    Buttons,
    Card,
    Details,
    Heading,
    Item,
    Items,
    Paragraph,
    Quote,
)
from shared.telegram.links import message_url, post_url, profile_url
from shared.telegram.messages import Checklist, Contact, Origin, Poll, PollOption
from shared.telegram.objects import Attached, Location, Peer
from shared.telegram.to_document.files import photo, read_files
from shared.telegram.to_document.message import RoutedMessage


def read_cards(source: RoutedMessage) -> Iterator[Block]:
    message = source.message
    if message.poll:
        yield from _poll(message.poll, source)
    if message.checklist:
        yield from _checklist(message.checklist, source)
    yield from read_place(message, source)
    if message.contact:
        yield _contact(message.contact, source)
    if message.dice:
        yield Paragraph(Text.of(f"{message.dice.emoji} {message.dice.value}"))
    if offer := message.game or message.invoice:
        yield Heading(source.read(offer.title))
        yield _card(Paragraph(source.read(offer.description)), _note(source.link("open")))
    if message.paid_media:
        yield _card(_note(Text.of(f"{source.word('paid_media')} · "), source.link("open")))
    if message.service:
        yield from _service(source)


def read_place(attached: Attached, source: RoutedMessage) -> Iterator[Block]:
    venue = attached.venue
    location = (venue and venue.location) or attached.location
    lines: list[Block] = []
    if venue:
        name = source.read(venue.title).reformat(lambda form: form.styled("bold"))
        lines.append(Paragraph(Text.join([name, source.read(venue.address)], "\n").strip()))
    if location:
        lines.append(_map_link(location, source))
    if lines:
        yield _card(*lines)


def read_buttons(source: RoutedMessage) -> Iterator[Block]:
    """The buttons that are links. The others work only in Telegram."""
    keyboard = source.message.reply_markup
    links = (
        rewrite(Text.link(button.text, safe_url(button.url)), source.rules)
        for row in (keyboard.inline_keyboard if keyboard else ())
        for button in row
    )
    if buttons := tuple(Block(link) for link in links if link and link.formats[0].href):
        yield Buttons(children=buttons)


def read_context(source: RoutedMessage) -> Iterator[Block]:
    """What the message forwards or answers."""
    message = source.message
    if origin := message.forward_origin:
        name, url = _origin(origin)
        opening = f"{source.word('forwarded_from')} " if name else source.word("forwarded")
        yield _note(Text.of(opening), Text.link(name, url))
    reply = Text.of(f"{source.word('in_reply_to')} ")
    replied = message.reply_to_message
    # In a forum, every message answers the one that opened its topic.
    if replied and replied.forum_topic_created is None:
        url = post_url(source.chat, replied.message_id)
        yield _note(reply, Text.link(source.word("earlier_post"), url))
    elif message.external_reply:
        name, url = _origin(message.external_reply.origin)
        label = f"{source.word('post_by')} {name}" if name else source.word("earlier_post")
        yield _note(reply, Text.link(label, url))
    if message.quote:
        quoted = source.read(message.quote.text, message.quote.entities).strip()
        yield Quote(children=(Paragraph(quoted),))


def tick(is_done: bool) -> Text:
    return Text.of("☑ " if is_done else "☐ ")


def _note(*parts: Text) -> Paragraph:
    return Paragraph(Text.join(parts), is_note=True)


def _card(*blocks: Block) -> Card:
    return Card(children=blocks)


def _items(items: Iterable[Iterable[Block]]) -> Items:
    return Items(children=tuple(Item(children=tuple(blocks)) for blocks in items))


def _origin(origin: Origin) -> tuple[str, str | None]:
    peer = origin.chat or origin.sender_chat or origin.sender_user or Peer()
    url = profile_url(peer.username)
    if url and origin.message_id:
        url = f"{url}/{origin.message_id}"
    elif origin.chat and peer.id and origin.message_id:
        url = message_url(peer.id, None, origin.message_id)
    return peer.name or origin.sender_user_name or peer.username or "", url


def _poll(poll: Poll, source: RoutedMessage) -> Iterator[Block]:
    yield Heading(source.read(poll.question, poll.question_entities))
    if poll.media:
        yield from (*read_files(poll.media, source), *read_place(poll.media, source))
    description = source.read(poll.description, poll.description_entities)
    yield from lay_out(description, embed_videos=source.rules.embed_videos)

    facts = [Text.of(source.word("final_results")) if poll.is_closed else source.link("vote")]
    if poll.total_voter_count:
        facts.append(Text.of(f"{source.word('votes')}: {poll.total_voter_count}"))
    options = _items(_option(option, poll, source) for option in poll.options)
    yield _card(options, _note(Text.join(facts, " · ")))

    correct = {poll.correct_option_id, *poll.correct_option_ids}
    answer = [
        source.read(option.text, option.text_entities)
        for number, option in enumerate(poll.options)
        if number in correct
    ]
    answer.append(source.read(poll.explanation, poll.explanation_entities))
    # Notes, so that the excerpt does not give the answer away.
    if notes := tuple(_note(text) for text in answer if text):
        yield Details(Text.of(source.word("answer")), notes, is_secret=True)


def _option(option: PollOption, poll: Poll, source: RoutedMessage) -> Iterator[Block]:
    total = poll.total_voter_count
    share = Text.of(f" — {option.voter_count / total:.0%}") if total else EMPTY
    yield Paragraph(source.read(option.text, option.text_entities) + share)
    if option.media:
        yield from (*read_files(option.media, source), *read_place(option.media, source))


def _checklist(checklist: Checklist, source: RoutedMessage) -> Iterator[Block]:
    yield Heading(source.read(checklist.title, checklist.title_entities))
    yield _items(
        [Paragraph(tick(task.is_done) + source.read(task.text, task.text_entities))]
        for task in checklist.tasks
    )


def _map_link(location: Location, source: RoutedMessage) -> Paragraph:
    latitude, longitude = f"{location.latitude:.5f}", f"{location.longitude:.5f}"
    url = f"https://www.openstreetmap.org/?mlat={latitude}&mlon={longitude}&zoom=16"
    return _note(Text.link(source.word("map"), url), Text.of(f" · {latitude}, {longitude}"))


def _contact(contact: Contact, source: RoutedMessage) -> Card:
    name = source.read(contact.name).reformat(lambda form: form.styled("bold"))
    phone = Text.link(contact.phone_number, phone_url(contact.phone_number))
    return _card(Paragraph(Text.join([name, phone], "\n").strip()))


def _service(source: RoutedMessage) -> Iterator[Block]:
    message = source.message
    if message.new_chat_title:
        yield Paragraph(Text.of(f"{source.word('new_title')} {message.new_chat_title}"))
    elif message.new_chat_photo:
        yield Paragraph(Text.of(source.word("new_photo")))
        yield photo(message.new_chat_photo, source)
    elif message.pinned_message:
        url = post_url(source.chat, message.pinned_message.message_id)
        link = Text.link(source.word("earlier_post"), url)
        yield Paragraph(Text.of(f"{source.word('pinned')} ") + link)
    else:
        yield _card(_note(Text.of(f"{source.word('service')} · "), source.link("open")))
