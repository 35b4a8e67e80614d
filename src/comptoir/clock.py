"""The store keeps times as Unix seconds. Callers read ISO 8601, in UTC."""

from datetime import UTC, datetime


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
