"""Requests for a person that triage catches, and its false alarms, with no chat model.

usage: triage.py EMBEDDER_FOLDER FILE.csv...

A file has the columns `text` and `intent`. `contact_customer_service` may mean either, and is left out.
"""

import csv
import sys
from pathlib import Path

from common import report, throwaway_site
from support.site import NO_CLI, Key, ok


def measure(key: Key, file: Path, name: str) -> None:
    with file.open(encoding="utf-8") as stream:
        rows = [row for row in csv.DictReader(stream) if row["intent"] != "contact_customer_service"]
    requests, others = [], []
    for row in rows:
        risk = ok(key.post("/admin/dry-run", {"text": row["text"]}))["run"]["triage"]["risk"]
        (requests if row["intent"] == "contact_human_agent" else others).append(risk == "high")
    report(f"{file.name}, {name}: caught, of {len(requests)}", sum(requests) / len(requests), least=0.93)
    report(f"{file.name}, {name}: false alarms, of {len(others)}", sum(others) / len(others), most=0.02)


if __name__ == "__main__":
    for label, embedder in ("no embedder", "none"), ("embedder", Path(sys.argv[1]).resolve()):
        with throwaway_site() as site:
            admin = site.serve(claude__path=NO_CLI, embedding_model=embedder, log__level="error").admin
            for path in sys.argv[2:]:
                measure(admin, Path(path), label)
