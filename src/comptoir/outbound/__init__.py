"""The only way to a URL that a caller supplied."""
