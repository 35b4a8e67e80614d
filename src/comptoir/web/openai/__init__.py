"""OpenAI's Chat Completions API, where a model is an agent."""
