"""The store as a whole."""

import sqlalchemy as sa

# What a store holds as soon as it is made.
_SEEDS = {"alembic_version": 1, "projects": 1, "session_totals": 1}


def holds_data(connection: sa.Connection) -> bool:
    """It asks the database for its tables, so that a store of any version can be judged."""

    def has_rows(name: str) -> bool:
        beyond = sa.select(sa.literal(1)).select_from(sa.table(name)).offset(_SEEDS.get(name, 0)).limit(1)
        return connection.scalar(beyond) is not None

    return any(map(has_rows, sa.inspect(connection).get_table_names()))
