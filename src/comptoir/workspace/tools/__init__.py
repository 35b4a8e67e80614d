"""The workspace's tools. The console uses them too, so they are its only interface but for files."""

from dataclasses import replace
from functools import partial

from comptoir.toolbox.tool import Tool, define
from comptoir.workspace.tools import alerts, boards, bookmarks, corpus, social, sources, tables
from comptoir.workspace.workspace import Workspace


def workspace_tools(workspace: Workspace) -> list[Tool]:
    return [
        replace(
            define(entry.name, entry.shape, partial(entry.run, workspace), entry.scope, acts=entry.acts),
            group="social" if entry.scope == "social:read" and not entry.acts else "workspace",
        )
        for module in (sources, corpus, boards, tables, bookmarks, alerts, social)
        for entry in module.TOOLS.entries
    ]
