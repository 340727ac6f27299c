"""One log stream for our code and the libraries, on standard error, with secrets hidden."""

import logging
import sys

import structlog
from structlog.typing import EventDict

from shared.core.redaction import redact

# httpx would log every address, and Telegram's hold the token.
_QUIET_LIBRARIES = ("httpx", "httpcore", "celery", "kombu", "alembic", "uvicorn", "tornado", "PIL")
# The other fields hold names, ids and addresses, or sentences whose reasons are redacted already.
_FREE_TEXT = ("reason", "warning", "error", "exception")


def _hide_secrets(_logger: object, _level: str, fields: EventDict) -> EventDict:
    # Our own events are names, and a library's are sentences.
    for name in _FREE_TEXT if fields["_from_structlog"] else (*_FREE_TEXT, "event"):
        if fields.get(name):
            fields[name] = redact(str(fields[name]))
    return fields


def configure_logging(*, as_json: bool = False, level: int = logging.INFO) -> None:
    stamp = structlog.processors.TimeStamper("iso" if as_json else "%Y-%m-%d %H:%M:%S", utc=as_json)
    common: list[structlog.typing.Processor] = [structlog.stdlib.add_log_level, stamp]
    renderer: structlog.typing.Processor = (
        structlog.processors.JSONRenderer(ensure_ascii=False)
        if as_json
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(),
            sort_keys=False,
            exception_formatter=structlog.dev.plain_traceback,
        )
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=common,
            processors=[
                structlog.processors.format_exc_info,
                _hide_secrets,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                renderer,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=level, force=True)
    for library in _QUIET_LIBRARIES:
        logging.getLogger(library).setLevel(max(level, logging.WARNING))
    structlog.configure(
        processors=[*common, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(level),
    )
