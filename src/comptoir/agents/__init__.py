"""Agents: what one is, the built-in ones, and the roster that callers choose from."""
