"""Files that belong to stored things: attachments and transcripts. Calls block, so run them on a thread."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Folder:
    """A folder of the file store. Names are relative to it, and are never a caller's raw text."""

    path: Path

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.path / name)

    def write(self, name: str, data: bytes) -> None:
        with self._replacing(name) as draft:
            draft.write_bytes(data)

    def copy_in(self, name: str, source: Path) -> None:
        with self._replacing(name) as draft:
            shutil.copyfile(source, draft)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except FileNotFoundError:
            return None

    def names(self) -> list[str]:
        start = len(str(self.path)) + 1
        return sorted(f"{folder}/{name}"[start:] for folder, _, names in os.walk(self.path) for name in names)

    def size(self) -> int:
        total = 0
        for name in self.names():
            with suppress(FileNotFoundError):
                total += (self.path / name).stat().st_size
        return total

    def flush(self) -> None:
        for name in self.names():
            with (self.path / name).open("rb") as file:
                os.fsync(file.fileno())

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path)

    @contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        """A write that fails halfway leaves the old file whole."""
        target = self.path / name
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.draft")
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
