"""Chats, tickets and deliveries, and each project's policy."""

import sqlalchemy as sa
from alembic import op

from comptoir.store.migrations.columns import index, of_project, optional, part_of, required, serial

revision = "004"
down_revision = "003"


def upgrade() -> None:
    op.add_column("projects", sa.Column("policy", sa.JSON))
    op.add_column("projects", sa.Column("secrets", sa.JSON))
    op.create_table(
        "chats",
        *required(sa.Text, "id", "channel", "name"),
        *of_project("chats"),
        *required(sa.Integer, "last"),
        *optional(sa.JSON, "callback"),
        *optional(sa.Text, "callback_key"),
        *required(sa.Double, "updated_at"),
        sa.PrimaryKeyConstraint("id", name="pk_chats"),
        *index("chats", "project updated_at", "callback_key"),
    )
    op.create_table(
        "messages",
        *part_of("messages", "chat", "chats"),
        *required(sa.Integer, "id"),
        *required(sa.Text, "ticket", "author"),
        *optional(sa.Integer, "reply_to"),
        *optional(sa.Text, "held_by"),
        *required(sa.Double, "created_at"),
        *required(sa.JSON, "detail"),
        *required(sa.Text, "text"),
        *optional(sa.LargeBinary, "data"),
        sa.PrimaryKeyConstraint("chat", "id", name="pk_messages"),
        *index("messages", "chat reply_to", "chat held_by id", "created_at"),
    )
    op.create_table(
        "backlog",
        *part_of("backlog", "chat", "chats"),
        *required(sa.Integer, "message"),
        *required(sa.Text, "project", "sender"),
        *optional(sa.JSON, "callback"),
        *optional(sa.Double, "late_at"),
        sa.PrimaryKeyConstraint("chat", "message", name="pk_backlog"),
        *index("backlog", "project", "late_at"),
    )
    live = sa.text("status <> 'closed'")
    op.create_table(
        "tickets",
        *required(sa.Text, "id", "project", "status", "risk", "preview"),
        *part_of("tickets", "chat", "chats"),
        *optional(sa.Text, "intent", "language", "agent", "assignee"),
        *required(sa.Double, "created_at", "updated_at"),
        *optional(sa.Double, "idle_since", "reminded_at"),
        *required(sa.JSON, "reasons", "channel_meta"),
        *optional(sa.JSON, "contact", "draft"),
        sa.PrimaryKeyConstraint("id", name="pk_tickets"),
        sa.Index("uq_tickets_live", "chat", unique=True, sqlite_where=live, postgresql_where=live),
        *index("tickets", "chat", "idle_since", "project updated_at id", "project status updated_at id"),
    )
    op.create_table(
        "receipts",
        *required(sa.Text, "project", "key", "digest", "ticket"),
        *part_of("receipts", "chat", "chats"),
        *required(sa.Integer, "message"),
        *required(sa.Double, "created_at"),
        sa.PrimaryKeyConstraint("project", "key", name="pk_receipts"),
        *index("receipts", "chat", "created_at"),
    )
    op.create_table(
        "deliveries",
        serial("place"),
        *required(sa.Text, "id", "lane", "kind", "event", "target", "shown_target", "status"),
        *of_project("deliveries"),
        *optional(sa.Text, "chat", "filename", "signature", "error"),
        *required(sa.Integer, "attempts"),
        *required(sa.Double, "created_at", "expires_at"),
        *optional(sa.Double, "next_at", "ended_at"),
        *required(sa.LargeBinary, "body"),
        sa.PrimaryKeyConstraint("place", name="pk_deliveries"),
        sa.UniqueConstraint("id", name="uq_deliveries_id"),
        *index("deliveries", "project created_at id", "lane status place", "next_at", "ended_at", "chat"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "bots",
        *of_project("bots"),
        *optional(sa.Text, "username", "error"),
        *required(sa.Double, "since"),
        sa.PrimaryKeyConstraint("project", name="pk_bots"),
    )
