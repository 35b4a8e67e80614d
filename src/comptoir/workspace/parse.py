"""The helper process that parses feeds, pages and imported sheets."""

import os
from typing import Any

from comptoir.documents.parse import serve


def _read(what: str, **request: Any) -> dict[str, Any]:
    if what == "sheet":
        from comptoir.workspace import importing

        return importing.read(**request)
    from comptoir.workspace import feeds

    return feeds.read(**request)


if __name__ == "__main__":
    # Nobody is waiting for a poll, and requests must not wait for it.
    os.nice(10)
    serve(_read)
