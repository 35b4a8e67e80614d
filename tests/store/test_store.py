from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import comptoir.server  # noqa: F401 (declares every table)
from comptoir.store.database import metadata

from support.site import refusal


def test_the_migrations_build_the_tables_that_the_code_declares(site):
    site.comptoir("init")
    with site.engine().connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_store_from_a_newer_version_is_refused(site):
    site.comptoir("init")
    site.sql("UPDATE alembic_version SET version_num = '999'")
    assert "newer Comptoir" in site.comptoir("serve").stderr


def test_a_full_disk_is_named_and_loses_nothing(site, provider):
    # To the server, a cap on the size of its files is a disk with that much room.
    server = site.serve(wrapper=["sh", "-c", 'ulimit -f 4096 && exec "$@"', "sh"])
    id = server.answer("abricot")["sessionId"]
    before = site.files()
    for session in id, None:
        response = server.ask(sessionId=session, attachments=[{"name": "a.txt", "text": "x" * 5 * 2**20}])
        assert "disk" in refusal(response, 507, "disk_full")
    assert site.files() == before
    assert server.answer(sessionId=id)["session"] == {"was": "resumed", "turns": 2}
    assert "abricot" in provider.last.text
