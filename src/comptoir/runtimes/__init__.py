"""What runs a turn: the Claude Code CLI, or a model with a tool loop."""
