"""The ledger of the released version comes through whole, with each file still to be attached."""

from contextlib import closing

from sqlalchemy import MetaData, Table

from shared.settings.load import load_settings
from shared.store.database import Database
from shared.store.mirror.ledger import find_chores
from shared.store.schema import migrate

BLANKS = {str: "{}", int: 0, float: 0, bool: False}


def test_old_uploads_wait_for_a_parent(relay, database_url):
    def insert(name, **values):
        table = Table(name, MetaData(), autoload_with=session.connection())
        blanks = {c.name: BLANKS[c.type.python_type] for c in table.c if not c.nullable}
        session.execute(table.insert().values(blanks | values))

    with closing(Database(load_settings(relay.config_path))) as database:
        migrate(database, "0004")
        with database.transaction() as session:
            insert("publications", id=1, site="blog", state="mapped", post_id=5)
            insert("uploads", id=1, publication_id=1, slug="a", state="attached", attachment_id=4)
        migrate(database)

        chores = find_chores(database, ["blog"], older_than=0, limit=9)

    assert {key: found.without_parent for key, found in chores.items()} == {("blog", 1): {"a"}}
