"""A file for each client."""

from tests.stand.relay import as_toml, secrets_in


def write_client(relay, name, settings):
    """Writes clients/NAME.toml, which the main file then includes, and returns its path."""
    relay.configure(include=["clients/*.toml"])
    relay.secrets.update(secrets_in(settings))
    path = relay.folder / "clients" / f"{name}.toml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(as_toml(settings), "utf-8")
    return path
