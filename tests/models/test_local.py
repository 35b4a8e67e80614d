"""A real model, pulled from the real hub and run by llama.cpp."""

import json
import signal
import sys

import pytest

from support.site import NO_CLI, alive, chunks, eventually, ok, refusal

pytestmark = pytest.mark.timeout(400)

DEMO = "smollm2-135m"
QUESTION = "What is the capital of France?"
WITH_TOOLS = """{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}
{% for m in messages %}<|im_start|>{{ m.role }}
{{ m.content or '' }}{% for call in m.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


@pytest.fixture
def serve(site, pulled):
    (site.home / "models").mkdir(parents=True)
    (site.home / "models" / DEMO).symlink_to(pulled(DEMO))
    return lambda **settings: site.serve(claude__path=NO_CLI, **settings)


def llama(server):
    return [child for child in server.descendants() if "comptoir.models.llama_server" in child.cmdline()]


def test_a_pulled_model_answers_plain_streamed_and_in_json(serve):
    server = serve()
    assert not llama(server)
    answer = server.answer(QUESTION)
    assert (answer["runtime"], answer["model"], answer["costUsd"]) == ("model", DEMO, 0)
    assert answer["answer"].strip() and "demo" in answer["warning"]
    streamed = list(chunks(server.ask(QUESTION, stream=True).text.splitlines()))
    assert streamed[-1]["type"] == "finish" and "".join(chunk.get("delta", "") for chunk in streamed).strip()
    schema = {"type": "object", "properties": {"city": {"enum": ["Paris", "Sète"]}}, "required": ["city"]}
    shaped = server.answer(QUESTION, outputSchema=schema | {"additionalProperties": False})
    assert json.loads(shaped["answer"])["city"] in {"Paris", "Sète"}
    for listing in server.http.get("/api/agents"), server.admin.get("/agents"):
        assert "cannot call tools" in ok(listing)["agents"][0]["warning"]
    assert "8192" in refusal(server.ask("1 2 " * 20_000), 502, "context_too_long")
    assert {link.laddr.ip for link in llama(server)[0].net_connections()} == {"127.0.0.1"}
    assert not any("TOKEN" in name for name in llama(server)[0].environ())


def test_it_is_restarted_after_a_crash_and_ends_with_a_killed_gateway(serve):
    server = serve()
    server.answer(QUESTION)
    (first,) = llama(server)
    first.suspend()
    turns = [server.later(server.ask, QUESTION) for _ in range(2)]
    eventually(
        lambda: (
            server.health()["queue"] | {"max": 0} == {"running": 1, "waiting": 1, "max": 0, "concurrency": 1}
        )
    )
    first.kill()
    assert {turn.result().json().get("code") for turn in turns} == {"model_crashed", None}
    (second,) = llama(server)
    server.stop(signal.SIGKILL)
    eventually(lambda: not alive(second))


def test_it_is_unloaded_when_idle(serve):
    server = serve(local__idle_minutes=0.005)
    for _ in range(2):
        server.answer(QUESTION)
        eventually(lambda: not llama(server))


def test_an_own_file_is_given_tools_if_its_template_has_them(site, serve, pulled):
    rewrite = sys.executable, "-m", "gguf.scripts.gguf_new_metadata", "--force", "--chat-template", WITH_TOOLS
    site.run(*rewrite, pulled(DEMO) / "model.gguf", file := site.folder / "mine.gguf")
    models = {
        "mine": {"provider": "local", "model": str(file), "max_tokens": 8},
        "bare": {"provider": "local", "model": str(pulled(DEMO) / "model.gguf"), "max_tokens": 8},
        "vast": {"provider": "local", "model": DEMO, "context_window": 10**9},
        "gone": {"provider": "local", "model": "gone.gguf"},
    }
    key = serve(models=models).admin
    assert [model["tools"] for model in ok(key.get("/admin/models"))["offered"]][:2] == [True, False]
    mine, bare = (ok(key.turn(QUESTION, "support", model=name)) for name in ("mine", "bare"))
    assert mine["usage"]["input_tokens"] > bare["usage"]["input_tokens"] + 50
    assert "tools" not in mine.get("warning", "") and "cannot call tools" in bare["warning"]
    assert "GB of memory" in refusal(key.turn(QUESTION, model="vast"), 502, "not_enough_memory")
    assert "gone.gguf" in refusal(key.turn(QUESTION, model="gone"), 502, "no_model")
