"""The console's sessions. They are stored, so that any ingest knows them and a logout ends them."""

from sqlalchemy import delete
from sqlalchemy.orm import Mapped, mapped_column

from shared.store.database import Database, clock
from shared.store.tables import Table

SESSION_SECONDS = 14 * 24 * 3600


class Login(Table):
    __tablename__ = "logins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    """Of the cookie, so that a copy of the database opens nothing."""
    user_name: Mapped[str]
    seal: Mapped[str]
    """Of the user's settings at the time, made with the cookie."""
    began_at: Mapped[float]


def add_login(database: Database, digest: str, user_name: str, seal: str) -> None:
    with database.transaction() as session:
        now = clock(session)
        session.execute(delete(Login).where(Login.began_at < now - SESSION_SECONDS))
        session.add(Login(digest=digest, user_name=user_name, seal=seal, began_at=now))


def read_login(database: Database, digest: str) -> Login | None:
    with database.reading() as session:
        login = session.get(Login, digest)
        return login if login and clock(session) - login.began_at < SESSION_SECONDS else None


def end_login(database: Database, digest: str) -> None:
    with database.transaction() as session:
        session.execute(delete(Login).filter_by(digest=digest))
