"""Where `celery -A worker.app` finds the app."""

from worker.runtime.celery_app import app

__all__ = ["app"]
