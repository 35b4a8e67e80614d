"""The workspace."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

from comptoir.store.migrations.columns import index, of_project, optional, part_of, required

revision = "005"
down_revision = "004"


def _records(name: str, *columns: SchemaItem) -> None:
    op.create_table(
        name,
        *required(sa.Text, "id", "key"),
        *of_project(name),
        *required(sa.Double, "created_at"),
        *columns,
        sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
        sa.UniqueConstraint("project", "key", name=f"uq_{name}_project_key"),
    )


def upgrade() -> None:
    op.create_table(
        "workspaces",
        *of_project("workspaces"),
        *required(sa.JSON, "settings"),
        *required(sa.Integer, "day", "credits"),
        sa.PrimaryKeyConstraint("project", name="pk_workspaces"),
    )
    op.create_table(
        "grants", *required(sa.Text, "id", "sealed"), sa.PrimaryKeyConstraint("id", name="pk_grants")
    )
    _records(
        "sources",
        *required(sa.Text, "kind", "url", "title", "status"),
        *optional(sa.Text, "error"),
        *required(sa.Integer, "failures"),
        *optional(sa.Double, "every_minutes", "failing_since", "last_success_at", "polled_at", "next_at"),
        *optional(sa.JSON, "search"),
        *required(sa.JSON, "memory"),
        *index("sources", "next_at"),
    )
    _records(
        "items",
        *part_of("items", "source", "sources"),
        *optional(sa.Double, "published_at", "at"),
        *optional(sa.Text, "guid", "title", "url", "author", "text"),
        *index("items", "project at", "source guid", "source created_at"),
    )
    _records(
        "boards",
        *required(sa.Text, "name"),
        *required(sa.Boolean, "home"),
        *required(sa.JSON, "searches", "tables", "items"),
    )
    _records("bookmarks", *required(sa.Text, "url", "title", "note"), *required(sa.JSON, "tags"))
    _records(
        "alerts",
        *required(sa.Text, "name", "query"),
        *optional(sa.Text, "source", "webhook_url", "telegram_chat_id"),
        *required(sa.Boolean, "paused"),
        *required(sa.Integer, "sent"),
        *optional(sa.Double, "last_sent_at"),
    )
    _records(
        "tables",
        *required(sa.Text, "name"),
        *required(sa.JSON, "columns"),
        *required(sa.Integer, "rows", "last_row", "characters"),
    )
    op.create_table(
        "table_rows",
        *part_of("table_rows", "owner", "tables"),
        *required(sa.Integer, "id"),
        *required(sa.JSON, "cells"),
        sa.PrimaryKeyConstraint("owner", "id", name="pk_table_rows"),
    )
