"""A project's knowledge base."""
