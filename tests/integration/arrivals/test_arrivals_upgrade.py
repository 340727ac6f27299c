"""What the released version stored is matched to forwards, and its old edits stay unpublished."""

import json
from contextlib import closing

from shared.settings.load import load_settings
from shared.store.inbox.tables import Part
from shared.store.mirror.publications import each_publication
from shared.store.schema import migrate
from shared.telegram.forwards import content_digest, forward_key
from shared.telegram.messages import parse_message
from tests.helpers.arrivals import forward
from tests.helpers.database import insert
from worker.engine.relay import Relay


def test_stored_messages_get_the_keys_of_new_ones(database_url, make_relay, channel):
    photo, text = channel.photo(queue=False), channel.post("Some  words", queue=False)
    from_person = channel.post("Hi", forward_origin={"sender_user_name": "A"}, queue=False)
    poll, edit = channel.post(poll={"question": "Why?"}, queue=False), channel.post("Old")
    updates = [photo, text, forward(text, channel, queue=False), from_person, poll, edit]
    messages = [update["channel_post"] for update in updates]
    product = Relay(load_settings(make_relay({"database_url": database_url}).config_path))
    with closing(product.database) as database:
        migrate(database, "0004")
        with database.transaction() as session:
            for update, message in zip(updates, messages, strict=True):
                at = {"site": "blog", "chat_id": channel.id, "message_id": message["message_id"]}
                row = {"key": str(message["message_id"]), "state": "pending", "is_archive": True}
                at["publication_id"] = insert(session, "publications", **at | row)
                version = json.dumps([1, 1, int(update is edit), 1])
                insert(session, "parts", payload=json.dumps(message), version=version, **at)
        migrate(database)

        with database.reading() as session:
            parts = [session.get(Part, (channel.id, each["message_id"])) for each in messages]
        assert [(part.forward_key, part.content_digest) for part in parts] == [
            (forward_key(message), content_digest(message))
            for message in map(parse_message, messages)
        ]
        assert [row.is_unseen_edit for row in each_publication(database)] == [False] * 5 + [True]
