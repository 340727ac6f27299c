"""What the released version stored from strangers and from ephemeral messages."""

import json
import time
from contextlib import closing

from sqlalchemy import text

from shared.settings.load import load_settings
from shared.store.inbox.album_waits import waiting_albums
from shared.store.inbox.chat_names import read_owners
from shared.store.mirror.publications import each_publication
from shared.store.schema import migrate
from tests.helpers.database import insert
from worker.engine.relay import Relay
from worker.mirror.dispatch import publish_now
from worker.mirror.slugs import post_slug

STRANGER, ANNOUNCED = -1002, -1003


def test_names_keep_their_first_chat_and_ephemeral_posts_are_withdrawn(
    database_url, relay, channel, wordpress
):
    relay.configure_mirror(chat="@the_channel")
    product = Relay(load_settings(relay.config_path))
    post = wordpress.create_post("Whisper", "…", slug=post_slug("Whisper", "Whisper"))
    route = {"site": "blog", "route": "mirror:blog:@the_channel", "chat_username": "The_Channel"}

    def add(title, chat_id, message_ids, **row):
        row = route | {"key": title, "title": title, "chat_id": chat_id} | row
        number = insert(session, "publications", created_at=time.time(), **row)
        for message_id in message_ids:
            message = {"message_id": message_id, "date": 1, "chat": {"id": chat_id}, "text": title}
            part = {"site": row["site"], "chat_id": chat_id, "message_id": message_id}
            part |= {"publication_id": number, "version": "[1,1,0,1]"}
            insert(session, "parts", payload=json.dumps(message), **part)
        return number

    with closing(product.database) as database:
        migrate(database, "0004")
        with database.transaction() as session:
            on_site = {"post_id": post.id, "post_type": "post", "slug": post.slug, "mapped_at": 1}
            public = add("Whisper", channel.id, [0], state="mapped", **on_site)
            add("Whisper too", channel.id, [0], state="pending", due_at=1, site="other")
            unread = json.dumps({"message": {"message_id": 0, "text": "Whisper"}})
            add("Unread", 0, [], state="failed", unread_update=unread)
            add("Album", channel.id, [0, 4], state="staged", due_at=1, is_album=True, site="third")
            add("Theirs", STRANGER, [1], state="pending", due_at=1)
            add("Theirs, failed", STRANGER, [2], state="failed")
            for sent_at, chat_id in ((20, STRANGER), (10, ANNOUNCED)):
                sent = {"messenger": "telegram", "chat": "@news", "chat_id": chat_id}
                insert(session, "announcements", post_id=sent_at, sent_at=sent_at, **sent)

        migrate(database)
        publish_now(product, [public])

        assert read_owners(database) == {"@the_channel": channel.id, "@news": ANNOUNCED}
        states = [row.state for row in each_publication(database)]
        assert states == ["retired", "retired", "staged", "held", "held"]
        assert wordpress.post(post.id).status == "trash"
        assert len(waiting_albums(database)) == 1
        with database.reading() as session:
            words = "SELECT payload FROM parts UNION ALL SELECT title FROM publications"
            assert "Whisper" not in str(session.scalars(text(words)).all())
            zeros = session.scalar(text("SELECT count(*) FROM part_uses WHERE message_id = 0"))
            assert zeros == 2
