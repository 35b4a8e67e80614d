"""The pages' scripts and styles, served as they are written."""

import hashlib
from collections.abc import Collection
from functools import cache
from pathlib import Path

from fastapi import Request, Response

from comptoir.errors import NotFound

FOLDER = Path(__file__).with_name("static")
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".html": "text/html"}


@cache
def _files() -> dict[str, tuple[bytes, str, str]]:
    found = {file: file.read_bytes() for file in FOLDER.rglob("*") if file.suffix in _TYPES}
    return {
        file.relative_to(FOLDER).as_posix(): (
            data,
            _TYPES[file.suffix],
            f'"{hashlib.sha256(data).hexdigest()[:20]}"',
        )
        for file, data in found.items()
    }


def asset(request: Request, name: str, folders: Collection[str] | None = None) -> Response:
    if name not in _files() or (folders and name.partition("/")[0] not in folders):
        raise NotFound("not_found", "There is no such file.")
    data, type, tag = _files()[name]
    headers = {"ETag": tag, "Cache-Control": "no-cache"}
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(data, media_type=type, headers=headers)
