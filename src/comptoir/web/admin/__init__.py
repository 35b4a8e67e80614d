"""The routes that manage a project."""

from comptoir.web.admin import agents, deliveries, kb, keys, models, projects, records, tickets, workspace

ROUTERS = (
    keys.identity,
    *(
        module.router
        for module in (agents, deliveries, kb, keys, models, projects, records, tickets, workspace)
    ),
)
