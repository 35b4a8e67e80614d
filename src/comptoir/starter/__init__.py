"""The files that `comptoir init` writes."""

from functools import cache
from importlib.resources import files


@cache
def read(name: str) -> str:
    return (files(__name__) / name).read_text("utf-8")
