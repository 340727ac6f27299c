"""The tables of the settings file that belong to no service."""

import re
from typing import Annotated

from pydantic import Field, field_validator

from shared.core.language import _
from shared.core.settings import (
    Count,
    Seconds,
    SecondsOrZero,
    Secret,
    Section,
    WebAddress,
    service_url,
)


class HttpSettings(Section):
    listen: str = "127.0.0.1:8080"
    public_url: WebAddress | None = None
    console_password: Secret | None = None

    @field_validator("listen")
    @classmethod
    def _host_and_port(cls, value: str) -> str:
        address = re.fullmatch(r"\S+:([0-9]{1,5})", value)
        if not address or int(address[1]) > 65535:
            raise ValueError(_('must be a host and a port, such as "127.0.0.1:8080"'))
        return value

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)


class WorkerSettings(Section):
    concurrency: Annotated[Count, Field(le=512)] = 8
    publication_lease_seconds: Seconds = 30
    publication_heartbeat_seconds: Seconds | None = None
    publication_wait_seconds: SecondsOrZero = 2
    media_group_wait_seconds: SecondsOrZero = 3
    article_wait_seconds: SecondsOrZero = 5
    orphan_media_cleanup_after_seconds: SecondsOrZero = 86400
    orphan_media_cleanup_limit: Count = 50
    request_timeout_seconds: Seconds = 60
    retry_base_seconds: Seconds = 5
    sweep_seconds: Seconds = 5
    poll_site_seconds: Seconds = 60
    deletion_check_seconds: Seconds = 300
    announce_max_attempts: Count = 10

    def heartbeat_for(self, lease_seconds: float) -> float:
        """A third of the lease at most, so that it outlives two missed beats."""
        return min(self.publication_heartbeat_seconds or lease_seconds, lease_seconds / 3)


class WatchSettings(Section):
    # Whoever knows the address can fake a heartbeat, so it is a secret.
    heartbeat_url: Annotated[Secret, service_url("https", "http", has_own_path=True)] | None = None
    alert_after_seconds: SecondsOrZero = 900
    history_days: Count = 30
