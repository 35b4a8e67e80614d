"""Which embedder the settings and the pulled models give. It is loaded on first use."""

import hashlib
import os
import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from comptoir.errors import SetupError
from comptoir.home import Home
from comptoir.logs import log
from comptoir.models.catalog import catalog
from comptoir.models.library import Library
from comptoir.text import MB, one_line

if TYPE_CHECKING:
    from comptoir.models.embedder import Embedder

_FILES = "onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"


class Embedders:
    def __init__(self, chosen: str | None, home: Home, library: Library) -> None:
        known = {id: library.path(entry) for id, entry in catalog().items() if entry.kind == "embedder"}
        self._chosen = chosen
        self._recommended = chosen if chosen in known else next(iter(known))
        if chosen is None or chosen == "none":
            self._folders = [] if chosen else list(known.values())
        else:
            self._folders = [known.get(chosen) or home.resolve(chosen)]
            if chosen not in known and not (self._file() and (self._folders[0] / "tokenizer.json").is_file()):
                raise SetupError(
                    f"The setting embedding_model should be {', '.join(known)}, none, "
                    "or a folder that holds tokenizer.json and model.onnx."
                )
        self._loaded: Embedder | None = None
        self._broken: dict[str, str] = {}
        self._loading = threading.Lock()

    @property
    def problem(self) -> str | None:
        found = self._file()
        if found is None and self._chosen and self._folders:
            return f"The embedder {self._chosen} is missing, so search is by keyword only. {self.advice}"
        return self._broken.get(_fingerprint(found[1])) if found else None

    @property
    def advice(self) -> str | None:
        if self._folders and not self._file():
            return f"To search by meaning too, run `comptoir models pull {self._recommended}`."
        return None

    def identity(self) -> str | None:
        """It changes with the model's file, and is the same on every machine."""
        id = (found := self._file()) and _fingerprint(found[1])
        return None if id in self._broken else id

    def load(self) -> "Embedder | None":
        """It blocks."""
        with self._loading:
            if (id := self.identity()) is None or (found := self._file()) is None:
                return None
            if self._loaded is None or self._loaded.id != id:
                os.environ["ORT_DISABLE_TELEMETRY"] = "1"
                from comptoir.models.embedder import Embedder

                try:
                    self._loaded = Embedder(id, found[0] / "tokenizer.json", found[1])
                except Exception as error:
                    cause = one_line(str(error), 200)
                    self._broken[id] = f"The embedder cannot be loaded, so search is by keyword only: {cause}"
                    log.warning(self._broken[id])
                    return None
            return self._loaded

    def _file(self) -> tuple[Path, Path] | None:
        files = ((folder, folder / name) for folder in self._folders if folder.is_dir() for name in _FILES)
        return next((found for found in files if found[1].is_file()), None)


def _fingerprint(file: Path) -> str:
    facts = file.stat()
    return _sampled(file, facts.st_size, facts.st_mtime_ns)


@lru_cache(8)
def _sampled(file: Path, size: int, changed: int) -> str:
    digest = hashlib.blake2b(str(size).encode(), digest_size=8)
    with file.open("rb") as model:
        for part in range(16):
            model.seek(size * part // 16)
            digest.update(model.read(MB // 16))
    return digest.hexdigest()
