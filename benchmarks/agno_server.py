"""Agno AgentOS with one agent and SQLite. Its arguments are the port, the model's URL and a database file."""

import sys

import uvicorn
from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.os import AgentOS

port, model_url, database = sys.argv[1:]
agent = Agent(
    id="piqline",
    model=OpenAIChat(id="mock", base_url=model_url, api_key="dummy"),
    db=SqliteDb(db_file=database),
    add_history_to_context=True,
    telemetry=False,
)
app = AgentOS(agents=[agent], telemetry=False).get_app()
uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")
