"""The `[watch]` table: how the operator hears about trouble."""

from typing import Annotated

from shared.core.settings import Count, SecondsOrZero, Secret, Section
from shared.settings.sections import service_url


class WatchSettings(Section):
    # Whoever knows the address can fake a heartbeat, so it is a secret.
    heartbeat_url: Annotated[Secret, service_url("https", "http")] | None = None
    alert_after_seconds: SecondsOrZero = 900
    history_days: Count = 30
