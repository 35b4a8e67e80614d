"""The Python client. A failure is a value: no call raises, and a result that is `ok` is never blank.

result = Client().ask("Rédige la relance", agent="followup-agent")
print(result.answer if result.ok else result.error)
"""

import base64
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlsplit

import httpx2

from comptoir.attachments import MAX_BYTES
from comptoir.text import MB, is_blank, one_line

DEFAULT_URL = "http://127.0.0.1:3060"
# Twenty turns ahead in the queue and then our own, at ten minutes each.
ASK_SECONDS = 21 * 600 + 60
OTHER_SECONDS = 30

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    ok: bool
    status: int | None
    """The HTTP status, or None if no response came."""
    data: dict[str, Any] = field(default_factory=dict)
    """The whole response, with the API's own field names."""

    @property
    def error(self) -> str | None:
        return None if self.ok else str(self.data["error"])

    @property
    def code(self) -> str | None:
        return None if self.ok else str(self.data["code"])

    def __bool__(self) -> bool:
        return self.ok


class Answer(Result):
    @property
    def answer(self) -> str | None:
        return str(self.data["answer"]) if self.ok else None

    @property
    def session_id(self) -> str | None:
        return self.data.get("sessionId")

    @property
    def warnings(self) -> list[str]:
        return list(filter(None, [(self.data.get("session") or {}).get("warning"), self.data.get("warning")]))


R = TypeVar("R", bound=Result)

_FAULTS = (httpx2.HTTPError, httpx2.InvalidURL, OSError, TypeError, ValueError)


@dataclass(frozen=True)
class _Call(Generic[R]):
    kind: type[R]
    method: str
    path: str
    seconds: float = OTHER_SECONDS
    query: Mapping[str, Any] = field(default_factory=dict)
    body: Mapping[str, Any] | None = None
    files: Iterable[File] = ()

    def options(self) -> dict[str, Any]:
        options = {"params": _given(self.query), "timeout": httpx2.Timeout(self.seconds, connect=10)}
        if self.body is None:
            return options
        body = _given(self.body)
        if attachments := [*body.pop("attachments", ()), *map(_attachment, self.files)]:
            body["attachments"] = attachments
        content = json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace")
        return options | {"content": content, "headers": {"content-type": "application/json"}}

    def failure(self, code: str, error: str, status: int | None = None, **data: Any) -> R:
        return self.kind(False, status, {**data, "ok": False, "error": error, "code": code})

    def fault(self, error: Exception, where: str) -> R:
        if isinstance(error, httpx2.ReadTimeout):
            return self.failure("client_timeout", f"Comptoir did not answer within {self.seconds:g} s.")
        if isinstance(error, httpx2.TransportError):
            reason = str(error) or type(error).__name__
            return self.failure("unreachable", f"Cannot reach Comptoir at {where}: {reason}. Is it running?")
        if isinstance(error, OSError):
            return self.failure("unreadable_file", f"Cannot read {error.filename}: {error.strerror}.")
        return self.failure("invalid_request", f"The request cannot be sent: {error}.")

    def result(self, response: httpx2.Response) -> R:
        status = response.status_code
        try:
            data = response.json()
        except ValueError:
            data = None
        if not isinstance(data, dict) or "ok" not in data:
            said = one_line(response.text, 200)
            return self.failure("bad_response", f"HTTP {status}, and not from Comptoir: {said}", status)
        if not (response.is_success and data["ok"]):
            error = data.get("error") or data.get("why") or f"HTTP {status}"
            code = data.get("code") or "unhealthy"
            return self.kind(False, status, data | {"ok": False, "error": error, "code": code})
        if self.kind is Answer and is_blank(str(data.get("answer") or "")):
            return self.failure("empty_answer", "The agent gave an empty answer.", status)
        return self.kind(True, status, data)


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _attachment(file: File) -> dict[str, str]:
    path = Path(file)
    with path.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path.name} is over the limit of {MAX_BYTES // MB} MB for an attachment")
    return {"name": path.name, "data": base64.b64encode(data).decode()}


def _session_call(method: str, id: str, action: str = "") -> _Call[Result]:
    return _Call(Result, method, f"/api/sessions/{quote(id, safe='', errors='replace')}{action}")


class _Base:
    def __init__(
        self, url: str | None = None, password: str | None = None, *, wait: float = ASK_SECONDS
    ) -> None:
        """`wait` bounds an ask, in seconds, with its time in the queue."""
        self.url = (url or os.environ.get("COMPTOIR_URL") or DEFAULT_URL).rstrip("/")
        self._password = password or os.environ.get("COMPTOIR_PASSWORD")
        self._wait = wait

    @property
    def _where(self) -> str:
        """The address without any credentials written into it."""
        return self.url.rpartition("@")[2]

    def _options(self) -> dict[str, Any]:
        # A proxy set for the internet must not be handed a local call, with its password.
        local = urlsplit(self.url).hostname in {"127.0.0.1", "::1", "localhost"}
        auth = (os.environ.get("COMPTOIR_USER", "comptoir"), self._password) if self._password else None
        return {"base_url": self.url, "auth": auth, "trust_env": not local}

    def _ask(
        self,
        prompt: str,
        agent: str | None,
        session_id: str | None,
        session: bool,
        timeout_ms: int | None,
        files: Iterable[File],
        attachments: Iterable[Mapping[str, str]],
    ) -> _Call[Answer]:
        body = {"prompt": prompt, "agent": agent, "sessionId": session_id, "session": session}
        more = {"timeoutMs": timeout_ms, "attachments": attachments}
        return _Call(Answer, "POST", "/api/ask", self._wait, body=body | more, files=files)


class Client(_Base):
    def ask(
        self,
        prompt: str,
        *,
        agent: str | None = None,
        session_id: str | None = None,
        session: bool = True,
        timeout_ms: int | None = None,
        files: Iterable[File] = (),
        attachments: Iterable[Mapping[str, str]] = (),
    ) -> Answer:
        return self._send(self._ask(prompt, agent, session_id, session, timeout_ms, files, attachments))

    def health(self) -> Result:
        return self._send(_Call(Result, "GET", "/api/health"))

    def agents(self) -> Result:
        return self._send(_Call(Result, "GET", "/api/agents"))

    def sessions(self, *, limit: int | None = None, cursor: str | None = None) -> Result:
        return self._send(_Call(Result, "GET", "/api/sessions", query={"limit": limit, "cursor": cursor}))

    def session(self, id: str) -> Result:
        return self._send(_session_call("GET", id))

    def delete_session(self, id: str) -> Result:
        return self._send(_session_call("DELETE", id))

    def cancel(self, id: str) -> Result:
        return self._send(_session_call("POST", id, "/cancel"))

    def _send(self, call: _Call[R]) -> R:
        try:
            with httpx2.Client(**self._options()) as http:
                return call.result(http.request(call.method, call.path, **call.options()))
        except _FAULTS as error:
            return call.fault(error, self._where)


class AsyncClient(_Base):
    async def ask(
        self,
        prompt: str,
        *,
        agent: str | None = None,
        session_id: str | None = None,
        session: bool = True,
        timeout_ms: int | None = None,
        files: Iterable[File] = (),
        attachments: Iterable[Mapping[str, str]] = (),
    ) -> Answer:
        return await self._send(self._ask(prompt, agent, session_id, session, timeout_ms, files, attachments))

    async def health(self) -> Result:
        return await self._send(_Call(Result, "GET", "/api/health"))

    async def agents(self) -> Result:
        return await self._send(_Call(Result, "GET", "/api/agents"))

    async def sessions(self, *, limit: int | None = None, cursor: str | None = None) -> Result:
        return await self._send(
            _Call(Result, "GET", "/api/sessions", query={"limit": limit, "cursor": cursor})
        )

    async def session(self, id: str) -> Result:
        return await self._send(_session_call("GET", id))

    async def delete_session(self, id: str) -> Result:
        return await self._send(_session_call("DELETE", id))

    async def cancel(self, id: str) -> Result:
        return await self._send(_session_call("POST", id, "/cancel"))

    async def _send(self, call: _Call[R]) -> R:
        try:
            async with httpx2.AsyncClient(**self._options()) as http:
                return call.result(await http.request(call.method, call.path, **call.options()))
        except _FAULTS as error:
            return call.fault(error, self._where)
