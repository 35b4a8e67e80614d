"""Shorthands for migrations. Released migrations use them, so their results must never change."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.schema import SchemaItem


def required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[SchemaItem]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def optional(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[SchemaItem]:
    return [sa.Column(name, kind) for name in names]


def serial(name: str) -> SchemaItem:
    return sa.Column(name, sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False)


def part_of(table: str, column: str, parent: str) -> list[SchemaItem]:
    """A column whose rows go when their parent does."""
    link = sa.ForeignKeyConstraint(
        [column], [f"{parent}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE"
    )
    return [*required(sa.Text, column), link]


def of_project(table: str) -> list[SchemaItem]:
    return part_of(table, "project", "projects")


def index(table: str, *groups: str) -> list[SchemaItem]:
    """An index for each group of columns, whose names are separated by spaces."""
    return [sa.Index(f"ix_{table}_{group.replace(' ', '_')}", *group.split()) for group in groups]
