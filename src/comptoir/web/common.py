"""What the routes of every API share."""

import asyncio
from typing import Annotated, Any, Literal, cast

from fastapi import Query, Request
from fastapi.responses import JSONResponse
from pydantic import ConfigDict
from starlette.types import Receive

from comptoir.errors import ComptoirError
from comptoir.gateway import Gateway
from comptoir.shapes import View
from comptoir.store.paging import MAX_LIMIT
from comptoir.turns.run import Outcome, Run

Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT)]
Cursor = Annotated[str | None, Query(max_length=200)]


class Ok(View):
    ok: Literal[True] = True


class Paged(Ok):
    next_cursor: str | None


class ErrorView(View):
    model_config = ConfigDict(extra="allow")

    ok: Literal[False]
    error: str
    code: str


def gateway_of(request: Request) -> Gateway:
    return cast(Gateway, request.app.state.gateway)


def error_response(error: ComptoirError, **more: Any) -> JSONResponse:
    body = {"ok": False, "error": error.message, "code": error.code, **error.details, **more}
    headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
    return JSONResponse(body, error.status, headers)


async def disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def attend(request: Request, run: Run) -> Outcome:
    """Waits for the turn, and tells it if its caller hangs up."""

    async def watch() -> None:
        await disconnection(request.receive)
        run.caller_left()

    watching = asyncio.create_task(watch())
    try:
        return await run.outcome()
    finally:
        watching.cancel()
