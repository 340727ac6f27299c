"""Runs the migrations on the connection that `shared.store.schema.migrate` has opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
