"""Turns the files that people have into passages, each with its place in the file."""
