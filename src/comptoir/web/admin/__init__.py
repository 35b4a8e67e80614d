"""The routes that manage a project."""

from comptoir.web.admin import agents, keys, models, projects, records

ROUTERS = agents.router, keys.router, models.router, projects.router, records.router
