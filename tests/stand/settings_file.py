"""Settings as a dict: merging them, writing them as TOML, and finding their secrets."""

import json
import re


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
    plain, tables = {}, []
    for name, value in settings.items():
        if isinstance(value, dict):
            tables.append([f"\n[{name}]", *_pairs(value)])
        elif value and isinstance(value, list):
            tables += [[f"\n[[{name}]]", *_pairs(table)] for table in value]
        else:
            plain[name] = value
    return "".join(f"{line}\n" for lines in [_pairs(plain), *tables] for line in lines)


def secrets_in(table):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from secrets_in(value)
        elif isinstance(value, str) and key.endswith(("token", "password", "secret")):
            yield value
        elif isinstance(value, str) and key.endswith("url"):
            yield from re.findall(r"^\w+://[^/:]*:([^/]+)@", value)


def _pairs(table):
    return [f"{_key(key)} = {_value(value)}" for key, value in table.items() if value is not None]


def _key(key):
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value):
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)
