"""What the operator is told of another Celery program on our Redis database."""

from shared.store.health.snapshot import HealthSnapshot

FOREIGN_TASK = "broker.foreign_task"
"""The name of another program's task that a worker saw in the default queue."""
ADVICE = (
    "Its tasks are left alone. But its workers discard what is sent to pressrelay in the default "
    'queue: send with queue="pressrelay", or give broker_url a database of its own.'
)

_REMEMBERED_SECONDS = 24 * 3600


def shared_broker(survey: HealthSnapshot) -> str | None:
    age = survey.age(FOREIGN_TASK)
    if age is None or age > _REMEMBERED_SECONDS:
        return None
    return f"Another Celery program uses the broker's database ({survey.value(FOREIGN_TASK)})"
