import json

import pytest

from support.provider import Refusal
from support.site import NO_CLI, ROOT, ok, refusal, variables

QUESTIONS = """question;document;phrase;handover;chat
Combien coûte la livraison ?;livraison;4.9;;a
Et à partir de quand est-elle offerte ?;;450 €;;a
Combien coûte le rooibos ?;catalogue.csv;;;
Livrez-vous au Canada ?;;;oui;
"""


@pytest.fixture
def shop(site, provider):
    site.env |= variables({"models": {"main": site.model()}, "claude__path": NO_CLI})
    site.comptoir("projects", "create", "shop")
    site.comptoir("projects", "set", "shop", "--policy", '{"triage": "rules"}')
    site.comptoir("kb", "add", ROOT / "examples/support-desk/public", "--project", "shop")
    site.write("questions.csv", QUESTIONS)
    provider.fallback = lambda request: [
        "La livraison coûte 4,90 €." if "livraison ?" in request.text else "[NO_ANSWER]"
    ]
    return site


@pytest.mark.parametrize("where", ["alone", "beside a server", "on the server"])
def test_it_scores_the_real_pipeline_and_leaves_no_trace_for_operators(shop, where):
    server = shop.serve() if where != "alone" else None
    env = {"COMPTOIR_URL": server.url} if where == "on the server" else {}
    done = shop.comptoir("eval", "questions.csv", "--project", "shop", "--json", "--min", "50%", env=env)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert [one["outcome"] for one in report["results"]] == ["right", "wrong", "handedOver", "right"]
    assert (report["right"], report["handedOver"], report["wrong"], report["costUsd"]) == (
        0.5,
        0.25,
        0.25,
        0.008,
    )
    assert "catalogue.csv" in [passage["title"] for passage in report["misses"][1]["run"]["passages"]]
    assert "4/4" in done.stderr
    assert [shop.sql(f"SELECT count(*) FROM {table}") for table in ("chats", "tickets", "deliveries")] == [
        [(0,)]
    ] * 3


def test_it_prints_each_miss_and_fails_under_the_minimum(shop, provider):
    done = shop.comptoir("eval", "questions.csv", "--project", "shop", "--min", "0.85")
    assert done.returncode == 1 and "under the minimum" in done.stderr
    for text in (
        "50.0%",
        "HANDED OVER, row 4: Combien coûte le rooibos",
        "Rooibos vanille",
        'lacks "450 €"',
        "$0.0080",
    ):
        assert text in done.stdout
    provider.fallback = [Refusal(500, "down")]
    assert (
        json.loads(shop.comptoir("eval", "questions.csv", "--project", "shop", "--json").stdout)["right"] == 0
    )
    assert "nowhere" in shop.comptoir("eval", "questions.csv", "--project", "nowhere").stderr
    assert "No model" in shop.comptoir("eval", "questions.csv", models={}).stderr


def test_the_route_shows_each_step_to_a_key_that_may_send_and_read(shop):
    server, body = shop.serve(), {"text": "Combien coûte la livraison ?"}
    refusal(server.key("messages:*", project="shop").post("/admin/dry-run", body), 403, "missing_scope")
    run = ok(server.key("messages:write", "kb:read", project="shop").post("/admin/dry-run", body))["run"]
    assert (run["triage"]["risk"], run["check"]["verdict"], run["handedOver"]) == ("low", "supported", False)
    assert run["reply"] in run["passages"][0]["text"]
