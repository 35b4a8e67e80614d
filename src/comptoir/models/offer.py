"""The models that a caller can name. Nothing heavy is loaded until one is used."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from comptoir.errors import Failed
from comptoir.settings import KEY_VARIABLES, Model, Settings

if TYPE_CHECKING:
    from comptoir.models.chat import Chat

# What answers when there is a provider's key and no other setting.
_USUAL = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.1-terra"}


def no_model() -> Failed:
    remedy = "Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or add a model to comptoir.toml."
    return Failed("no_model", f"No model is set up. {remedy}")


class Models:
    def __init__(self, settings: Settings) -> None:
        self._default = settings.default_model
        self._offered = dict(settings.models)
        for provider, model in _USUAL.items():
            if os.environ.get(KEY_VARIABLES[provider]) and not settings.models:
                self._offered[model] = Model.model_validate({"provider": provider, "model": model})
        self._chats: dict[str, asyncio.Future[Chat]] = {}

    def offered(self) -> dict[str, Model]:
        return self._offered

    def find(self, wanted: str | None) -> str | None:
        """A model goes by its name in the settings, or by its provider's id for it."""
        offered = self.offered()
        if wanted is None or wanted in offered:
            return wanted
        return next((name for name, model in offered.items() if model.model == wanted), None)

    def choose(self, *wanted: str | None) -> str:
        """The first known one of `wanted`, or else the default."""
        if name := next(filter(None, map(self.find, (*wanted, self._default, *self.offered()))), None):
            return name
        raise no_model()

    async def describe(self, name: str) -> "Chat":
        if name not in self._chats:
            # The SDKs take seconds to import.
            self._chats[name] = asyncio.ensure_future(asyncio.to_thread(_connect, name, self.offered()[name]))
        chat = self._chats[name]
        return chat.result() if chat.done() else await asyncio.shield(chat)

    @asynccontextmanager
    async def use(self, name: str) -> AsyncIterator["Chat"]:
        yield await self.describe(name)

    async def close(self) -> None:
        for chat in await asyncio.gather(*self._chats.values(), return_exceptions=True):
            if not isinstance(chat, BaseException):
                await chat.close()


def _connect(name: str, config: Model) -> "Chat":
    os.environ.update(PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1")
    from comptoir.models.chat import Chat

    return Chat(name, config)
