"""One message with its route's rules: what every reader of a message needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from shared.document.rules import DocumentRules
from shared.document.text import Text
from shared.document.text_rules import rewrite
from shared.document.words import word
from shared.telegram.links import post_url
from shared.telegram.messages import Message
from shared.telegram.objects import Chat, Entity
from shared.telegram.to_document.entities import read_entities


@dataclass(frozen=True)
class RoutedMessage:
    message: Message
    rules: DocumentRules

    @property
    def chat(self) -> Chat:
        return self.message.chat

    @property
    def url(self) -> str:
        return post_url(self.chat, self.message.message_id)

    def read(self, string: str, entities: Sequence[Entity] = ()) -> Text:
        return rewrite(read_entities(string, entities), self.rules)

    def word(self, name: str) -> str:
        return word(name, self.rules.language)

    def link(self, name: str) -> Text:
        """One of our words, as a link to the message in Telegram."""
        return Text.link(self.word(name), self.url)
