"""Documents, and the passages that search reads."""

import sqlalchemy as sa
from alembic import op

from comptoir.store.migrations.columns import of_project, optional, part_of, required, serial

revision = "003"
down_revision = "002"


def upgrade() -> None:
    op.create_table(
        "shelves",
        *required(sa.Text, "id", "kind", "embedder"),
        *of_project("shelves"),
        *required(sa.BigInteger, "last", "changes", "embedded"),
        sa.PrimaryKeyConstraint("id", name="pk_shelves"),
        sa.UniqueConstraint("project", "kind", name="uq_shelves_project_kind"),
    )
    op.create_table(
        "passages",
        serial("id"),
        *part_of("passages", "shelf", "shelves"),
        *required(sa.Double, "at"),
        *required(sa.Text, "owner", "tag", "locator", "about", "text"),
        *required(sa.LargeBinary, "terms"),
        *optional(sa.LargeBinary, "vector"),
        sa.PrimaryKeyConstraint("id", name="pk_passages"),
        sa.Index("ix_passages_shelf_id_tag", "shelf", "id", "tag"),
        sa.Index("ix_passages_owner_id", "owner", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "documents",
        *required(sa.Text, "id", "origin", "title", "format", "audience", "digest"),
        *of_project("documents"),
        *optional(sa.Text, "url", "warning"),
        *required(sa.BigInteger, "bytes", "last_passage"),
        *required(sa.Integer, "passages"),
        *required(sa.Double, "created_at", "updated_at"),
        sa.PrimaryKeyConstraint("id", name="pk_documents"),
        sa.UniqueConstraint("project", "origin", name="uq_documents_project_origin"),
        sa.Index("ix_documents_project_created_at_id", "project", "created_at", "id"),
    )
