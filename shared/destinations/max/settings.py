"""The `[max]` table."""

from typing import Annotated

from shared.core.certificates import CaFile
from shared.core.language import _
from shared.core.settings import Account, Secret, WebAddress, shaped

HeaderToken = Annotated[Secret, shaped(r"[!-~]+", _("must be the token alone, without spaces"))]


class MaxSettings(Account):
    service = "max"

    token: HeaderToken | None = None
    api_url: WebAddress = "https://platform-api2.max.ru"
    ca_file: CaFile | None = None
