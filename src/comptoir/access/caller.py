"""The caller: made at a door and passed down to everything that acts for it."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["owner", "admin", "member"]

DEFAULT_PROJECT = "default"


@dataclass(frozen=True)
class Caller:
    project: str
    scopes: frozenset[str]
    role: Role
    key_id: str | None = None
    local: bool = False
    """True only for the machine's owner, whose files and Claude login agents may use. No key is."""


OWNER = Caller(DEFAULT_PROJECT, frozenset({"admin:*"}), "owner", local=True)
