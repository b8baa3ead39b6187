"""Runs the migrations, inside the transaction of the store that is opening."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="likelier_version")
context.run_migrations()
