"""Sorts a customer's message before any agent answers it: by rules, by meaning, then by a chat model."""
