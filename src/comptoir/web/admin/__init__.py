"""The routes that manage a project."""

from comptoir.web.admin import agents, kb, keys, models, projects, records

ROUTERS = agents.router, kb.router, keys.router, models.router, projects.router, records.router
