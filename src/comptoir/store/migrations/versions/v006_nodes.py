"""What several nodes share."""

import sqlalchemy as sa
from alembic import op

from comptoir.store.migrations.columns import index, part_of, required

revision = "006"
down_revision = "005"


def upgrade() -> None:
    op.create_table(
        "nodes",
        *required(sa.Text, "id"),
        *required(sa.Double, "seen_at"),
        sa.PrimaryKeyConstraint("id", name="pk_nodes"),
    )
    op.create_table(
        "marks", *required(sa.Text, "name", "value"), sa.PrimaryKeyConstraint("name", name="pk_marks")
    )
    op.create_table(
        "session_files",
        *part_of("session_files", "session_id", "sessions"),
        *required(sa.Text, "name", "digest"),
        *required(sa.LargeBinary, "data"),
        sa.PrimaryKeyConstraint("session_id", "name", name="pk_session_files"),
    )
    op.create_table(
        "waits",
        *required(sa.Text, "id", "node"),
        *part_of("waits", "chat", "chats"),
        *required(sa.Integer, "message"),
        *required(sa.Double, "until"),
        sa.PrimaryKeyConstraint("id", name="pk_waits"),
        *index("waits", "chat message"),
    )
