"""A Chat Completions server that gives the same 200 words at once. Its argument is the port."""

import json
import sys

from aiohttp import web

WORDS = [f" mot{n}" for n in range(200)]
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "mock"}
USAGE = {"prompt_tokens": 100, "completion_tokens": 200, "total_tokens": 300}


def chunk(**fields) -> bytes:
    return f"data: {json.dumps({**HEAD, 'object': 'chat.completion.chunk', **fields})}\n\n".encode()


CHOICE = {"index": 0, "message": {"role": "assistant", "content": "".join(WORDS)}, "finish_reason": "stop"}
WHOLE = json.dumps({**HEAD, "object": "chat.completion", "choices": [CHOICE], "usage": USAGE}).encode()
STREAM = [
    *(chunk(choices=[{"index": 0, "delta": {"role": "assistant", "content": word}}]) for word in WORDS),
    chunk(choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}]),
    chunk(choices=[], usage=USAGE),
    b"data: [DONE]\n\n",
]


async def complete(request: web.Request) -> web.StreamResponse:
    if not (await request.json()).get("stream"):
        return web.Response(body=WHOLE, content_type="application/json")
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    for data in STREAM:
        await response.write(data)
    return response


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
