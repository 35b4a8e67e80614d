"""A workspace's settings, and the credits that its watch has spent today."""

import time

import sqlalchemy as sa
from pydantic import Field

from comptoir.access.projects import project_column
from comptoir.errors import TooMany
from comptoir.store.database import metadata, upsert
from comptoir.toolbox.tool import Input

DAY_SECONDS = 86_400

workspaces = sa.Table(
    "workspaces",
    metadata,
    project_column(primary_key=True),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("day", sa.Integer, nullable=False),
    sa.Column("credits", sa.Integer, nullable=False),
)


class Preferences(Input):
    """Change the workspace's settings. Give only those that change."""

    need: str = Field("", max_length=4000, description="What the team wants to follow, and why.")
    poll_minutes: float = Field(30, ge=0.01, le=43_200, description="For feeds and pages.")
    daily_credits: int = Field(50, ge=0, le=10**6, description="The most that saved searches may spend.")
    keep_days: float = Field(365, gt=0, le=36_500, description="How long items are kept.")


def of(connection: sa.Connection, project: str) -> Preferences:
    return Preferences(
        **connection.scalar(sa.select(workspaces.c.settings).where(workspaces.c.project == project)) or {}
    )


def change(connection: sa.Connection, project: str, changes: Preferences) -> Preferences:
    _hold(connection, project)
    settings = of(connection, project).model_dump(exclude_unset=True) | changes.model_dump(exclude_unset=True)
    connection.execute(workspaces.update().where(workspaces.c.project == project).values(settings=settings))
    return Preferences(**settings)


def spent_today(connection: sa.Connection, project: str) -> int:
    today = workspaces.c.project == project, workspaces.c.day == int(time.time() // DAY_SECONDS)
    return connection.scalar(sa.select(workspaces.c.credits).where(*today)) or 0


def spend(connection: sa.Connection, project: str, credits: int, *, capped: bool = False) -> None:
    """A credit is taken before its request, so that polls that run together cannot pass the cap."""
    _hold(connection, project)
    spent, cap, now = (
        spent_today(connection, project) + credits,
        of(connection, project).daily_credits,
        time.time(),
    )
    if capped and spent > cap:
        message = f"The daily cap of {cap} provider credits is reached (dailyCredits). It starts again at 00:00 UTC."
        raise TooMany("credit_cap", message, retry_after=int(DAY_SECONDS - now % DAY_SECONDS) + 1)
    values = {"day": int(now // DAY_SECONDS), "credits": max(0, spent)}
    connection.execute(workspaces.update().where(workspaces.c.project == project), values)


def _hold(connection: sa.Connection, project: str) -> None:
    insert = upsert(connection, workspaces).values(project=project, settings={}, day=0, credits=0)
    connection.execute(insert.on_conflict_do_update(index_elements=["project"], set_={"project": project}))
