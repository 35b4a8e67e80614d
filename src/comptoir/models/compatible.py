"""A Chat Completions server, without the work that the libraries would repeat at every step."""

from dataclasses import replace
from typing import Any

import openai
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.tools import ToolDefinition
from pydantic_core import to_json

MAX_TOOLS_KEPT = 2000
_UNSET = openai.Omit, openai.NotGiven


class _Completions:
    """The SDK's own `create` walks every message and schema in Python, to rename fields that this API lacks."""

    def __init__(self, client: openai.AsyncOpenAI) -> None:
        self._client = client

    async def create(self, *, extra_headers: Any, extra_body: Any, timeout: Any, **fields: Any) -> Any:
        body = {name: value for name, value in fields.items() if not isinstance(value, _UNSET)}
        return await self._client.post(
            "/chat/completions",
            content=to_json(body | (extra_body or {})),
            options={"headers": extra_headers, "timeout": timeout, "security": {"bearer_auth": True}},
            cast_to=ChatCompletion,
            stream=body["stream"],
            stream_cls=openai.AsyncStream[ChatCompletionChunk],
        )


class CompatibleModel(OpenAIChatModel):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._fitted: dict[tuple[str, str | None], tuple[ToolDefinition, ToolDefinition]] = {}
        chat: Any = self.client.chat
        chat.completions = _Completions(self.client)

    def customize_request_parameters(self, asked: ModelRequestParameters) -> ModelRequestParameters:
        rest = super().customize_request_parameters(replace(asked, function_tools=[]))
        rest.function_tools = list(map(self._fit, asked.function_tools))
        return rest

    def _fit(self, tool: ToolDefinition) -> ToolDefinition:
        """A schema is rewritten for the provider once."""
        known = self._fitted.get(name := (tool.name, tool.description))
        if known is None or known[0].parameters_json_schema != tool.parameters_json_schema:
            if len(self._fitted) >= MAX_TOOLS_KEPT:
                self._fitted.clear()
            [fitted] = (
                super()
                .customize_request_parameters(ModelRequestParameters(function_tools=[tool]))
                .function_tools
            )
            known = self._fitted[name] = tool, fitted
        return known[1]
