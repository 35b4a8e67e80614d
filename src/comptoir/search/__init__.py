"""Keyword and hybrid search over a project's passages: those of its documents, and those of its corpus."""
