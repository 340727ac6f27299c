"""A `[users.NAME]` table: someone who may log in to the console."""

from typing import Annotated, Literal

from shared.core.language import _
from shared.core.passwords import HASH_PATTERN
from shared.core.settings import Secret, Section, name_with, shaped

ADMIN = "admin"
"""The user of `http.console_password`."""

UserName = Annotated[
    str, name_with(".@+-", _("a user's name is up to 64 letters, digits and _ - . @ +"))
]
PasswordHash = Annotated[
    Secret, shaped(HASH_PATTERN, _("must be a hash from `pressrelay hash-password`"))
]


class User(Section):
    password_hash: PasswordHash
    role: Literal["operator", "viewer"] = "operator"
    _client: str | None = None

    @property
    def client(self) -> str | None:
        """Whose items the user sees. A user of the main file has none, and sees everything."""
        return self._client
