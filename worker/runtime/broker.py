"""Celery's settings for each broker, and the adjustments that each needs."""

import logging
import math
import ssl
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from queue import Empty
from typing import Any

from celery import Celery
from celery.exceptions import CPendingDeprecationWarning, Reject, WorkerLostError
from kombu.transport import memory

from shared.core.errors import UsageError
from shared.core.language import _
from shared.settings.root import Settings

QUEUE = "pressrelay"
DEFAULT_QUEUE = "celery"
IMPATIENT = {"max_retries": 0, "socket_timeout": 2, "socket_connect_timeout": 2}

# Also how long a stop signal can go unnoticed.
_LONGEST_IDLE_SECONDS = 0.25
_news = threading.Event()


def broker_settings(settings: Settings) -> dict[str, Any]:
    if settings.broker_url is None:
        return {
            "broker_url": "memory://localhost/",
            "broker_transport": f"{__name__}:WakingTransport",
            "worker_enable_remote_control": False,
            # Nothing is redelivered after an exit, and a late ack holds a slot until the next poll.
            "task_acks_late": False,
            "worker_prefetch_multiplier": 4,
        }
    _survive_redis_restarts()
    _survive_redis_stalls()
    _forget_lost_connections()
    lease = settings.worker.publication_lease_seconds
    url = settings.broker_url.get_secret_value()
    unverified = url.startswith("rediss:") and "ssl_cert_reqs" not in url
    return {
        "broker_url": url,
        "broker_use_ssl": {"ssl_cert_reqs": ssl.CERT_REQUIRED} if unverified else False,
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        # Such as a Redis that is full, or read-only during a failover.
        "broker_channel_error_retry": True,
        "broker_transport_options": {
            "socket_timeout": 5,
            "socket_connect_timeout": 2,
            # A killed worker's tasks come back after this, not after an hour. A slow task then
            # runs twice, which is harmless.
            "visibility_timeout": lease * 2,
            "unacked_restore_interval": lease / 3,
            "unacked_restore_throttle": 1,
            # Else a worker that is killed while it restores tasks stops that for five minutes.
            "unacked_mutex_expire": math.ceil(lease),
            # Under the usual keys, that timeout would restore another program's running tasks.
            "unacked_key": f"{QUEUE}.unacked",
            "unacked_index_key": f"{QUEUE}.unacked_index",
            "unacked_mutex_key": f"{QUEUE}.unacked_mutex",
        },
        # Another Celery program on this database gets none of our tasks, orders or events.
        "task_default_queue": QUEUE,
        "control_exchange": QUEUE,
        "event_exchange": f"{QUEUE}.events",
        "task_acks_late": True,
        # Else a prefork pool acknowledges the task of a child that was killed.
        "task_reject_on_worker_lost": True,
        "task_send_sent_event": True,
        "worker_prefetch_multiplier": 1,
        "worker_send_task_events": True,
    }


def check_broker_url(app: Celery) -> None:
    """Without connecting. Celery would find the mistake late, and end with a traceback."""
    try:
        int((app.connection().virtual_host or "").lstrip("/") or 0)
    except (TypeError, ValueError, KeyError):
        raise UsageError(
            _(
                "broker_url must look like redis://:password@host:6379/0: "
                "check the database's number, and any options after ?"
            )
        ) from None


@contextmanager
def redis_client(app: Celery) -> Iterator[Any]:
    """A connection of its own, made as Celery makes its ones."""
    with app.connection_for_write(transport_options=IMPATIENT) as connection:
        yield connection.default_channel.client


def hold_lease(app: Celery, name: str, token: str, seconds: float) -> bool:
    """Whether this token has the name, and keeps it for that long. A lease without the database."""
    key, milliseconds = f"{QUEUE}.{name}", round(seconds * 1000)
    with redis_client(app) as client:
        client.set(key, token, nx=True, px=milliseconds)
        return bool(client.get(key) == token.encode() and client.pexpire(key, milliseconds))


def log_outages_briefly() -> None:
    """Lines, not tracebacks. Call it once Celery has set up its logging."""
    # A notice about Celery 6, given whenever the connection is lost.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    for handler in logging.getLogger().handlers:
        handler.addFilter(_shorten)


def _shorten(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    is_killed_child = isinstance(getattr(error, "exc", error), WorkerLostError)
    if is_killed_child or type(error).__module__ == "redis.exceptions":
        record.exc_info = None
    # A task that puts itself back has already said why.
    return not isinstance(error, Reject)


class _WakingChannel(memory.Channel):  # type: ignore[misc]
    def _put(self, queue: str, message: object, **options: Any) -> None:
        super()._put(queue, message, **options)
        _news.set()


class WakingTransport(memory.Transport):  # type: ignore[misc]
    """kombu's memory broker, woken by a new message instead of polling for one."""

    Channel = _WakingChannel

    def drain_events(self, connection: object, timeout: float | None = None) -> None:
        _news.clear()
        try:
            self.cycle.get(self._deliver)
        except Empty:
            _news.wait(_LONGEST_IDLE_SECONDS)
            raise TimeoutError from None


@cache
def _survive_redis_restarts() -> None:
    """kombu 5.7.0 ends the worker with an AttributeError if Redis stops at the wrong moment.

    A closed channel has lost its client. Reporting that as a connection error makes the worker
    reconnect. It is patched in place because a transport subclass would lose TLS.
    """
    import redis
    from kombu.transport.redis import Channel

    connection_parameters = Channel._connparams

    def unless_closed(channel: Any, *arguments: Any, **options: Any) -> Any:
        if getattr(channel.connection, "client", None) is None:
            raise redis.ConnectionError("the channel is closed")
        return connection_parameters(channel, *arguments, **options)

    Channel._connparams = unless_closed


@cache
def _survive_redis_stalls() -> None:
    """If an acknowledgement times out, kombu keeps the task's slot, until the worker has none left.

    So free the slot anyway. If Redis missed the acknowledgement, the task comes again.
    """
    from kombu.transport import redis, virtual

    def freeing_the_slot(settle: Callable[..., None]) -> Callable[..., None]:
        def run(qos: Any, delivery_tag: str, *arguments: Any, **options: Any) -> None:
            try:
                settle(qos, delivery_tag, *arguments, **options)
            except Exception:
                virtual.QoS.ack(qos, delivery_tag)
                raise

        return run

    redis.QoS.ack = freeing_the_slot(redis.QoS.ack)
    redis.QoS.reject = freeing_the_slot(redis.QoS.reject)


@cache
def _forget_lost_connections() -> None:
    """kombu 5.7.0 leaves each in the event loop, which keeps it and calls it at every turn."""
    from kombu.transport.redis import Transport

    register, close = Transport.register_with_event_loop, Transport.close_connection

    def join_loop(transport: Any, connection: object, loop: Any) -> None:
        others = set(loop.on_tick)
        register(transport, connection, loop)
        transport.leave_loop = partial(loop.on_tick.difference_update, loop.on_tick - others)

    def leave_loop(transport: Any, connection: object) -> None:
        if leave := getattr(transport, "leave_loop", None):
            leave()
        close(transport, connection)

    Transport.register_with_event_loop, Transport.close_connection = join_loop, leave_loop
