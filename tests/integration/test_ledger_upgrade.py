"""The ledger of the released version comes through whole, with each file still to be attached."""

from shared.store.mirror.ledger import find_cleanup
from shared.store.schema import migrate
from tests.helpers.database import database_of, insert


def test_old_uploads_wait_for_a_parent(relay, database_url):
    with database_of(relay) as database:
        migrate(database, "0004")
        with database.transaction() as session:
            insert(session, "publications", id=1, site="blog", state="mapped", post_id=5)
            insert(
                session,
                "uploads",
                id=1,
                publication_id=1,
                slug="a",
                state="attached",
                attachment_id=4,
            )
        migrate(database)

        steps = find_cleanup(database, ["blog"], older_than=0, limit=9)

    assert {key: found.without_parent for key, found in steps.items()} == {("blog", 1): {"a"}}
