import json

import pytest

from support.site import refusal

BUILT_IN = ["web-agent", "support", "piqline", "facebook", "linkedin", "upwork", "onboarding"]


def ids(server):
    return [agent["id"] for agent in server.http.get("/api/agents").json()["agents"]]


def test_with_no_file_the_starter_roster_is_served(server):
    assert ids(server) == [
        *BUILT_IN,
        "control",
        "solobro",
        "followup-agent",
        "sinda",
        "omar",
        "farah",
        "dali",
    ]


def test_the_file_is_reread_at_each_call(server):
    server.site.agents({"id": "one"})
    listed = server.http.get("/api/agents").json()["agents"]
    assert listed[-1] == {"id": "one", "name": "one", "description": "", "enabled": True}
    server.site.agents({"id": "two"})
    assert ids(server) == [*BUILT_IN, "two"]


def test_an_instructions_file_is_reread_too(server, provider):
    server.site.agents({"id": "poet", "instructionsFile": "agents/poet.md"})
    for text in "Écris des sonnets.", "Écris des haïkus.":
        server.site.write("agents/poet.md", text.encode("cp1252"))
        server.answer(agent="poet")
        assert text in provider.last.text


def test_any_agent_but_the_default_can_be_disabled(server):
    server.site.agents({"id": "web-agent", "enabled": False}, {"id": "support", "enabled": False})
    assert server.answer()["agent"] == "web-agent"
    refusal(server.ask(agent="support"), 400, "agent_disabled")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(server, encoding):
    text = json.dumps({"agents": [{"id": "h", "name": "Hélène à Sète"}]}, ensure_ascii=False, indent=1)
    server.site.write("agents/registry.json", text.replace("\n", "\r\n").encode(encoding))
    assert server.http.get("/api/agents").json()["agents"][-1]["name"] == "Hélène à Sète"


@pytest.mark.parametrize(
    ("third_line", "cause"),
    [
        ('{"id": "b",}', "line 3, column"),
        ('{"name": "b"}', "line 3, agents[1]: id is required"),
        ('{"id": "a"}', 'line 3, agents[1]: the id "a" is used twice'),
        ('{"id": "b", "cli": {"alow": []}}', "cli.alow is not a known name"),
        ('{"id": "b", "cli": {"allow": ["--dangerously-skip-permissions"]}}', "cli.allow[0]"),
        ('{"id": "b", "instructionsFile": "gone.md"}', "gone.md: it cannot be read"),
    ],
)
def test_a_broken_file_is_named_and_built_in_agents_keep_answering(server, third_line, cause):
    server.site.write("agents/registry.json", f'{{"agents": [\n{{"id": "a"}},\n{third_line}\n]}}')
    health = server.http.get("/api/health")
    assert health.status_code == 503
    assert cause in health.json()["why"]
    assert cause in refusal(server.ask(agent="b"), 400, "unknown_agent")
    assert server.answer()["ok"]
