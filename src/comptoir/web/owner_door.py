"""The owner door."""

from starlette.types import ASGIApp

from comptoir.gateway import Gateway
from comptoir.web import ask, login, sessions, status
from comptoir.web.door import Door, Envelope
from comptoir.web.owner_guard import OwnerGuard


def owner_door(gateway: Gateway) -> ASGIApp:
    door = Door("Comptoir: the owner door", gateway)
    for module in status, ask, sessions, login:
        door.include_router(module.router)
    door.add_middleware(OwnerGuard, gateway)
    door.add_middleware(Envelope, "owner")
    return door
