"""A loopback stand-in for the Anthropic Messages API and the OpenAI Chat Completions API."""

import asyncio
import itertools
import json
import threading
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100


@dataclass
class Call:
    """The model calls a tool."""

    name: str
    input: dict | str = field(default_factory=dict)


@dataclass
class Thought:
    text: str


@dataclass
class Gate:
    """The reply stalls here until the test opens the gate."""

    reached: threading.Event = field(default_factory=threading.Event)
    opened: threading.Event = field(default_factory=threading.Event)

    def wait(self):
        assert self.reached.wait(30), "the model was never asked"

    def open(self):
        self.opened.set()


@dataclass
class Refusal:
    status: int
    message: str
    type: str = "api_error"
    headers: dict = field(default_factory=dict)


class Cut:
    """The connection drops here."""


class Hangup:
    """The stream ends here, politely but with no closing event."""


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    def blocks(self, kind):
        contents = [m["content"] for m in self.body["messages"] if isinstance(m.get("content"), list)]
        return [block for content in contents for block in content if block["type"] == kind]

    @property
    def tool_results(self):
        """What the tools returned, as text, oldest first."""
        results = [block["content"] for block in self.blocks("tool_result")]
        results += [m["content"] for m in self.body["messages"] if m["role"] == "tool"]
        return [
            r if isinstance(r, str) else "".join(b.get("text", f"<{b['type']}>") for b in r) for r in results
        ]


class Provider:
    """Plays queued replies, then `fallback`. A reply is a list of steps, or a function of the request."""

    def __init__(self):
        self._ids = itertools.count(1)
        self._gates = []
        self.reset()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.url = asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    def reset(self):
        for gate in self._gates:
            gate.open()
        self.requests = []
        self.fallback = ["Bonjour."]
        self._replies = deque()

    def reply(self, *steps):
        self._replies.append(steps[0] if len(steps) == 1 and callable(steps[0]) else list(steps))
        return self

    def gate(self):
        self._gates.append(Gate())
        return self._gates[-1]

    @property
    def last(self):
        return self.requests[-1]

    def close(self):
        self.reset()
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**27)
        app.router.add_post("/v1/messages", self._answer)
        app.router.add_post("/v1/chat/completions", self._answer)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _answer(self, http):
        request = Request(http.path, {k.lower(): v for k, v in http.headers.items()}, await http.json())
        self.requests.append(request)
        steps = self._replies.popleft() if self._replies else self.fallback
        steps = steps(request) if callable(steps) else steps
        if steps and isinstance(refusal := steps[0], Refusal):
            body = {"type": "error", "error": {"type": refusal.type, "message": refusal.message}}
            return web.json_response(body, status=refusal.status, headers=refusal.headers)
        dialect = Anthropic if http.path == "/v1/messages" else OpenAI
        wire = dialect(request.body["model"], self._ids)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(http)
        await response.write(wire.start().encode())
        for step in steps:
            if isinstance(step, Gate):
                step.reached.set()
                while not step.opened.is_set():  # noqa: ASYNC110 (another thread opens it)
                    await asyncio.sleep(0.005)
            elif step is Cut:
                http.transport.abort()
                return response
            elif step is Hangup:
                return response
            else:
                await response.write(wire.step(step).encode())
        await response.write(wire.end().encode())
        return response


def arguments(call):
    return call.input if isinstance(call.input, str) else json.dumps(call.input)


class Anthropic:
    def __init__(self, model, ids):
        self.model, self.ids, self.index, self.open, self.stop = model, ids, -1, None, "end_turn"

    def event(self, kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    def start(self):
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
        message = {"id": f"msg_{next(self.ids)}", "type": "message", "role": "assistant", "model": self.model}
        return self.event("message_start", message={**message, "content": [], "usage": usage})

    def close_block(self):
        out = self.delta("signature_delta", signature="signed") if self.open == "thinking" else ""
        return out + self.event("content_block_stop", index=self.index) if self.open else ""

    def block(self, kind, **fields):
        if self.open == kind != "tool_use":
            return ""
        out = self.close_block()
        self.index, self.open = self.index + 1, kind
        return out + self.event(
            "content_block_start", index=self.index, content_block={"type": kind, **fields}
        )

    def delta(self, kind, **fields):
        return self.event("content_block_delta", index=self.index, delta={"type": kind, **fields})

    def step(self, step):
        if isinstance(step, Call):
            self.stop = "tool_use"
            start = self.block("tool_use", id=f"toolu_{next(self.ids)}", name=step.name, input={})
            return start + self.delta("input_json_delta", partial_json=arguments(step))
        if isinstance(step, Thought):
            return self.block("thinking", thinking="", signature="") + self.delta(
                "thinking_delta", thinking=step.text
            )
        return self.block("text", text="") + self.delta("text_delta", text=step)

    def end(self):
        end = self.event(
            "message_delta", delta={"stop_reason": self.stop}, usage={"output_tokens": OUTPUT_TOKENS}
        )
        return self.close_block() + end + self.event("message_stop")


class OpenAI:
    def __init__(self, model, ids):
        self.head = {
            "id": f"chatcmpl-{next(ids)}",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": model,
        }
        self.ids, self.calls = ids, 0

    def chunk(self, delta, finish=None):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return f"data: {json.dumps({**self.head, 'choices': choices})}\n\n"

    def start(self):
        return self.chunk({"role": "assistant", "content": ""})

    def step(self, step):
        if isinstance(step, Call):
            function = {"name": step.name, "arguments": arguments(step)}
            call = {
                "index": self.calls,
                "id": f"call_{next(self.ids)}",
                "type": "function",
                "function": function,
            }
            self.calls += 1
            return self.chunk({"tool_calls": [call]})
        if isinstance(step, Thought):
            return self.chunk({"reasoning_content": step.text})
        return self.chunk({"content": step})

    def end(self):
        usage = {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        last = f"data: {json.dumps({**self.head, 'choices': [], 'usage': usage})}\n\n"
        return self.chunk({}, "tool_calls" if self.calls else "stop") + last + "data: [DONE]\n\n"
