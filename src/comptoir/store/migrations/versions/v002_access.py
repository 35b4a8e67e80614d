"""Projects, keys, usage, the audit log, project agents and approvals."""

import time

import sqlalchemy as sa
from alembic import op

from comptoir.store.migrations.columns import of_project, required

revision = "002"
down_revision = "001"


def upgrade() -> None:
    projects = op.create_table(
        "projects",
        *required(sa.Text, "id", "name"),
        sa.Column("budget_usd", sa.Double),
        *required(sa.Double, "created_at"),
        sa.PrimaryKeyConstraint("id", name="pk_projects"),
    )
    op.bulk_insert(projects, [{"id": "default", "name": "Default", "created_at": time.time()}])
    op.create_table(
        "keys",
        *required(sa.Text, "id", "hash", "hint", "name", "role"),
        *of_project("keys"),
        *required(sa.JSON, "scopes"),
        sa.Column("rate", sa.Integer),
        *required(sa.Double, "created_at"),
        *(sa.Column(name, sa.Double) for name in ("budget_usd", "expires_at", "revoked_at")),
        sa.PrimaryKeyConstraint("id", name="pk_keys"),
        sa.UniqueConstraint("hash", name="uq_keys_hash"),
        sa.Index("ix_keys_project_created_at_id", "project", "created_at", "id"),
    )
    op.create_table(
        "usage",
        *required(sa.Text, "project", "key", "agent"),
        *required(sa.Double, "day", "cost_usd"),
        *required(
            sa.BigInteger, "turns", "failures", "unpriced", "input_tokens", "output_tokens", "duration_ms"
        ),
        sa.PrimaryKeyConstraint("project", "day", "key", "agent", name="pk_usage"),
        sa.Index("ix_usage_key_day", "key", "day"),
    )
    op.create_table(
        "audit",
        *required(sa.Text, "id", "project", "actor", "action", "target"),
        *required(sa.Double, "at"),
        *required(sa.JSON, "detail"),
        sa.PrimaryKeyConstraint("id", name="pk_audit"),
        sa.Index("ix_audit_project_at_id", "project", "at", "id"),
    )
    op.create_table(
        "agents",
        *of_project("agents"),
        *required(sa.Text, "id"),
        *required(sa.JSON, "definition"),
        *required(sa.Double, "created_at"),
        sa.PrimaryKeyConstraint("project", "id", name="pk_agents"),
    )
    op.create_table(
        "approvals",
        *required(sa.Text, "id", "tool", "digest", "state"),
        *of_project("approvals"),
        *required(sa.JSON, "input"),
        sa.Column("result", sa.JSON),
        *required(sa.Double, "changed_at"),
        sa.PrimaryKeyConstraint("id", name="pk_approvals"),
        sa.Index("ix_approvals_project_digest", "project", "digest"),
        sa.Index("ix_approvals_changed_at", "changed_at"),
    )
