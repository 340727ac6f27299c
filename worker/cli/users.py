"""The command that makes a user's password hash."""

import sys
from getpass import getpass

import typer

from shared.core import passwords
from shared.core.errors import UsageError
from worker.cli.common import Config

commands = typer.Typer()

_LONGEST_PASSWORD_BYTES = 1024


@commands.command("hash-password", rich_help_panel="Setting up")
def hash_password(config: Config = None) -> None:
    """Read a password from standard input, and print the password_hash for a user."""
    password = _typed() if sys.stdin.isatty() else _piped()
    if len(password) < passwords.SHORTEST_PASSWORD:
        raise UsageError(f"give a password of at least {passwords.SHORTEST_PASSWORD} characters")
    if len(password.encode()) > _LONGEST_PASSWORD_BYTES:
        raise UsageError(f"the password is over {_LONGEST_PASSWORD_BYTES:,} bytes")
    if any(sign < " " for sign in password):
        raise UsageError("give one password, on one line, with no control characters")
    print(passwords.hash_password(password))


def _typed() -> str:
    password = getpass("Password: ")
    if getpass("The same again: ") != password:
        raise UsageError("the two passwords differ")
    return password


def _piped() -> str:
    try:
        return sys.stdin.buffer.read(2**16).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise UsageError("the password is not in UTF-8") from None
