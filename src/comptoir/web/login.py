"""Trades the owner's password for a cookie."""

import time

from fastapi import APIRouter, Request, Response

from comptoir.errors import Invalid
from comptoir.shapes import Body
from comptoir.web.body import documented, read_body
from comptoir.web.common import Ok, gateway_of
from comptoir.web.owner_guard import COOKIE, COOKIE_SECONDS, LOGIN_PATH, Password

router = APIRouter(tags=["login"])


class Login(Body):
    password: str


@router.post(LOGIN_PATH, openapi_extra=documented(Login))
async def log_in(request: Request, response: Response) -> Ok:
    gateway = gateway_of(request)
    password = Password(gateway)
    if not password.required:
        raise Invalid("no_password", "The owner door has no password, so there is nothing to log in to.")
    await password.check(request, (await read_body(request, Login, 4096)).password.encode())
    secure = request.url.scheme == "https" or (gateway.settings.owner.public_url or "").startswith("https:")
    cookie = password.cookie(int(time.time()) + COOKIE_SECONDS)
    response.set_cookie(COOKIE, cookie, COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
    return Ok()


@router.post("/api/logout")
async def log_out(response: Response) -> Ok:
    response.delete_cookie(COOKIE)
    return Ok()
