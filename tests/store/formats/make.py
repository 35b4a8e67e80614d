"""Saves a small store made by the present code, in a folder named after its last migration.

Run it once for each release that adds a migration. A folder that was released is never changed.
"""

import json
import shutil
import signal
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from support.provider import Provider
from support.site import Key, Site, ok

KEY, REVOKED = "dummy-key-of-the-saved-store", "dummy-key-that-was-revoked"


def fill(site):
    site.home.mkdir()
    (site.home / "secret_key").write_text("dummy-secret-of-the-saved-store")
    site.comptoir("projects", "create", "boutique")
    for secret in KEY, REVOKED:
        site.comptoir("keys", "import", secret, "--scope", "admin:*", "--project", "boutique")
    server = site.serve(models={"main": site.model()}, claude__warm=0)
    key = Key(server, KEY)
    ok(key.http.delete(f"/admin/keys/{ok(key.get('/admin/keys'))['keys'][0]['id']}"))
    patient = {"remindMinutes": None, "releaseMinutes": None}
    ok(key.policy(triage="rules", webhookSecret="dummy-webhook-secret", operators=patient))
    ok(key.post("/admin/agents", {"id": "ventes", "instructions": "Tu prépares des devis."}))
    key.note("Garantie", "La garantie dure 24 mois.")
    ok(key.http.delete(f"/admin/kb/{key.note('Brouillon', 'À jeter.')['id']}"))
    ok(key.http.post("/admin/tables/import", files={"file": ("Prix.csv", "Article;Prix\nThé;4,5\n")}))
    files = [{"name": "fruit.txt", "text": "cerise"}]
    sessions = [
        server.answer("abricot", attachments=files, model=model)["sessionId"] for model in (None, "main")
    ]
    ticket = ok(key.say("Je veux parler à un conseiller", "waiting"))["ticketId"]
    ok(key.post(f"/admin/tickets/{ticket}/reply", {"text": "Je regarde."}))
    site.provider.reply(gate := site.provider.gate())
    key.say("Quelle est la garantie ?", "queued", mode="async")
    gate.wait()
    server.stop(signal.SIGKILL)
    return {"key": KEY, "revoked": REVOKED, "ticket": ticket, "sessions": sessions}


def trim(transcript, site):
    """Keeps the conversation, without the CLI's own notes or this machine's paths."""
    lines = map(json.loads, transcript.read_text().replace(str(site.folder), "/srv").splitlines())
    said = [line for line in lines if line["type"] in {"user", "assistant"}]
    for line, parent in zip(said, [None, *(line["uuid"] for line in said)], strict=False):
        line["parentUuid"] = parent
    transcript.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in said))


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Provider()) as provider,
        closing(Site(Path(folder), provider)) as site,
    ):
        facts = fill(site)
        for transcript in site.home.glob("files/**/*.jsonl"):
            trim(transcript, site)
        saved = Path(__file__).with_name(site.sql("SELECT version_num FROM alembic_version")[0][0]).absolute()
        shutil.copytree(site.home / "files", saved / "home/files")
        for name in "secret_key", "node_id":
            shutil.copy(site.home / name, saved / "home")
        (saved / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")
        with closing(sqlite3.connect(site.home / "comptoir.db")) as database:
            (saved / "comptoir.sql").write_text("".join(f"{line}\n" for line in database.iterdump()))
        assert site.comptoir("backup", saved / "backup.zip").returncode == 0


if __name__ == "__main__":
    main()
