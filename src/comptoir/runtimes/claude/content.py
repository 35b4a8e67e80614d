"""The message that a turn sends to the CLI."""

import base64
from pathlib import Path

from comptoir.attachments import Attachment
from comptoir.runtimes.claude.process import Message
from comptoir.runtimes.turn import Turn
from comptoir.text import MB, clean, decode

# What goes inline is sent again with every later request, and the API takes 32 MB at most.
_INLINE_BYTES = {"text": 128 * 1024, "image": 3 * MB, "pdf": 3 * MB, "other": -1}
_INLINE_TOTAL_BYTES = 8 * MB


def inlined(attachments: tuple[Attachment, ...]) -> list[Attachment]:
    """The attachments that go in the message itself. The agent opens the others with its Read tool."""
    chosen, total = [], 0
    for attachment in attachments:
        if attachment.size <= min(_INLINE_BYTES[attachment.kind], _INLINE_TOTAL_BYTES - total):
            chosen.append(attachment)
            total += attachment.size
    return chosen


def compose(turn: Turn, copies: dict[Path, Path]) -> list[Message]:
    blocks = [block for attachment in inlined(turn.attachments) for block in _blocks(attachment)]
    current = {attachment.path for attachment in turn.attachments}
    closing = ["(End of the request.)"]
    for title, now in ("Files attached to this request", True), ("Files attached earlier", False):
        if paths := [f"- {copy}" for file, copy in copies.items() if (file in current) == now]:
            closing += [f"{title}, which Read can open:", *paths]
    # The CLI looks for commands in the last text block only, so the last one is never the caller's.
    return [*blocks, _text(turn.prompt), _text("\n".join(closing))]


def _text(text: str) -> Message:
    return {"type": "text", "text": text}


def _blocks(attachment: Attachment) -> list[Message]:
    data = attachment.path.read_bytes()
    if attachment.kind == "text":
        text = decode(data)
        body = "(This file is not readable text.)" if text is None else clean(text)
        return [_text(f'<attachment name="{attachment.name}">\n{body}\n</attachment>')]
    source = {
        "type": "base64",
        "media_type": attachment.content_type,
        "data": base64.b64encode(data).decode(),
    }
    kind = "image" if attachment.kind == "image" else "document"
    return [_text(f'Attachment "{attachment.name}":'), {"type": kind, "source": source}]
