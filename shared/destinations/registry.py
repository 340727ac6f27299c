"""Every destination, by the name that the settings and the database know it by."""

from pkgutil import resolve_name
from typing import Any

from shared.destinations.interface import Destination

_CLASSES = {
    "telegram": "shared.destinations.telegram.destination:TelegramDestination",
    "max": "shared.destinations.max.destination:MaxDestination",
}

DESTINATIONS: dict[str, type[Destination[Any]]] = {
    name: resolve_name(path) for name, path in _CLASSES.items()
}
