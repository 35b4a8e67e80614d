"""Boards: named sets of saved searches, tables and pinned items. One is the home board."""

import sqlalchemy as sa

from comptoir.workspace.records import Record, Records

boards = Records(
    "boards",
    "board",
    100,
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("home", sa.Boolean, nullable=False),
    *(sa.Column(name, sa.JSON, nullable=False) for name in ("searches", "tables", "items")),
)


def pinned(connection: sa.Connection, project: str) -> set[str]:
    return {id for board in boards.every(connection, project) for id in board["items"]}


def home_of(connection: sa.Connection, project: str) -> Record | None:
    return next((board for board in boards.every(connection, project) if board["home"]), None)


def make_home(connection: sa.Connection, board: Record) -> Record:
    mine = boards.c.project == board["project"]
    connection.execute(boards.table.update().where(mine).values(home=boards.c.id == board["id"]))
    return board | {"home": True}
