"""A private certificate authority, which one service is trusted under."""

import ssl
from pathlib import Path
from typing import Annotated

import httpx
from pydantic import AfterValidator

from shared.core.language import _
from shared.core.settings import NearbyPath


def trusting(ca_file: Path | None) -> ssl.SSLContext | None:
    """A context of its own, so that no other service trusts this root. None for the usual one."""
    if ca_file is None:
        return None
    context = httpx.create_ssl_context()
    _trust_roots_in(ca_file, context)
    return context


def _trust_roots_in(path: Path, context: ssl.SSLContext) -> None:
    """Certificates are handed out as PEM or as DER, under the same file extensions."""
    data = path.read_bytes()
    is_pem = b"-----BEGIN" in data
    context.load_verify_locations(cadata=data.decode("ascii", "ignore") if is_pem else data)


def _certificates(path: Path) -> Path:
    try:
        _trust_roots_in(path, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    except ValueError:
        raise ValueError(_("{path} is empty", path=path)) from None
    except ssl.SSLError:
        raise ValueError(_("{path} holds no certificate", path=path)) from None
    except OSError as error:
        raise ValueError(
            _("cannot read {path}: {cause}", path=path, cause=error.strerror)
        ) from None
    return path


CaFile = Annotated[NearbyPath, AfterValidator(_certificates)]
