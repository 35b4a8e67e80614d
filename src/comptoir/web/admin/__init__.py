"""The routes that manage a project."""

from comptoir.web.admin import agents, keys, projects, records

ROUTERS = agents.router, keys.router, projects.router, records.router
