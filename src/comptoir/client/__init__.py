"""The Python client. A failure is a value: no call raises, and a result that is `ok` is never blank.

result = Client().ask("Rédige la relance", agent="followup-agent")
print(result.answer if result.ok else result.error)
"""

from comptoir.client.clients import AsyncClient, Client
from comptoir.client.results import Answer, Messages, Pending, Reply, Result, Source, ToolOutput, Turn
from comptoir.client.streams import AsyncStream, Chunk, Stream
from comptoir.client.webhooks import Delivery, verify_webhook

__all__ = [
    "Answer",
    "AsyncClient",
    "AsyncStream",
    "Chunk",
    "Client",
    "Delivery",
    "Messages",
    "Pending",
    "Reply",
    "Result",
    "Source",
    "Stream",
    "ToolOutput",
    "Turn",
    "verify_webhook",
]
