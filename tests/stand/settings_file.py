"""Settings as a dict: merging them, writing them as TOML, and finding their secrets."""

import re

import tomli_w


def merged(base, changes):
    """Tables merge, anything else is replaced, and None removes a key."""
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            old = result.get(key)
            result[key] = merged(old if isinstance(old, dict) else {}, value)
        else:
            result[key] = value
    return result


def as_toml(settings):
    """Routes go under [[double brackets]], as people write them, so that more can be appended."""
    values, routes = _plain(settings), ""
    for name in ("mirror", "announce"):
        for route in values.pop(name, []):
            routes += "\n" + tomli_w.dumps({name: route}).replace(f"[{name}]", f"[[{name}]]", 1)
    return tomli_w.dumps(values) + routes


def secrets_in(table):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from secrets_in(value)
        elif isinstance(value, str) and key.endswith(("token", "password", "secret", "api_hash")):
            yield value
        elif isinstance(value, str) and key.endswith("url"):
            yield from re.findall(r"^\w+://[^/:]*:([^/]+)@", value)


def _plain(value):
    """TOML has no None and no paths."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, int | float) else str(value)
