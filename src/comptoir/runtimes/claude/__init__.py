"""The Claude Code CLI as a runtime."""
