"""The `[max]` table."""

import ssl
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from shared.core.settings import Account, NearbyPath, Secret, WebAddress, shaped

HeaderToken = Annotated[Secret, shaped(r"[!-~]+", "must be the token alone, without spaces")]


def trust_roots_in(path: Path, context: ssl.SSLContext) -> None:
    """Certificates are handed out as PEM or as DER, under the same file extensions."""
    data = path.read_bytes()
    is_pem = b"-----BEGIN" in data
    context.load_verify_locations(cadata=data.decode("ascii", "ignore") if is_pem else data)


def _certificates(path: Path) -> Path:
    try:
        trust_roots_in(path, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    except ValueError:
        raise ValueError(f"{path} is empty") from None
    except ssl.SSLError:
        raise ValueError(f"{path} holds no certificate") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    return path


class MaxSettings(Account):
    token: HeaderToken | None = None
    api_url: WebAddress = "https://platform-api2.max.ru"
    ca_file: Annotated[NearbyPath, AfterValidator(_certificates)] | None = None
