"""`/api/v1/projects`."""

from fastapi import APIRouter, Request

from comptoir.access import projects
from comptoir.access.projects import NewProject, Project, ProjectChanges
from comptoir.store.paging import DEFAULT_LIMIT
from comptoir.web.body import documented, read_body
from comptoir.web.common import Cursor, Limit, Ok, Paged, gateway_of
from comptoir.web.key_guard import Admin

router = APIRouter(prefix="/api/v1/projects", tags=["projects"])


class ProjectList(Paged):
    projects: list[Project]


class OneProject(Ok):
    project: Project


@router.get("")
async def list_projects(
    request: Request, caller: Admin, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> ProjectList:
    page = await gateway_of(request).database.read(projects.page, limit, cursor)
    return ProjectList(projects=page.items, next_cursor=page.next_cursor)


@router.post("", openapi_extra=documented(NewProject))
async def create_project(request: Request, caller: Admin) -> OneProject:
    new = await read_body(request, NewProject)
    return OneProject(project=await gateway_of(request).database.write(projects.create, caller, new))


@router.get("/{id}")
async def read_project(request: Request, id: str, caller: Admin) -> OneProject:
    return OneProject(project=await gateway_of(request).database.read(projects.get, id))


@router.patch("/{id}", openapi_extra=documented(ProjectChanges))
async def change_project(request: Request, id: str, caller: Admin) -> OneProject:
    changes = await read_body(request, ProjectChanges)
    return OneProject(project=await gateway_of(request).database.write(projects.change, caller, id, changes))


@router.delete("/{id}")
async def delete_project(request: Request, id: str, caller: Admin) -> Ok:
    """Its keys, agents and data go with it. Its usage and audit log stay."""
    await gateway_of(request).database.write(projects.delete, caller, id)
    return Ok()
