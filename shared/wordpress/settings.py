"""A `[sites.NAME]` table."""

from typing import Self

from pydantic import model_validator

from shared.core.settings import Count, Secret, Section, WebAddress


class SiteSettings(Section):
    url: WebAddress
    username: str | None = None
    application_password: Secret | None = None
    webhook_secret: Secret | None = None
    max_requests: Count = 4

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        if (self.username is None) != (self.application_password is None):
            raise ValueError("a login needs both username and application_password")
        return self
