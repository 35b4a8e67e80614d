"""A real MCP server, on stdio or, given a port, on HTTP. It notes what it does in ./shop.log."""

import asyncio
import os
import sys
from pathlib import Path

# This folder's site.py and provider.py must not stand in for other modules.
sys.path.pop(0)

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ResourceLink

shop = MCPServer("shop", log_level="ERROR")


def note(line):
    with Path("shop.log").open("a") as log:
        print(line, file=log)


@shop.tool()
def stock(item: str) -> dict[str, int | str]:
    """How many of an item are left."""
    return {"item": item, "left": 7}


@shop.tool()
def order(item: str, quantity: int = 1) -> dict[str, int]:
    """Order an item."""
    if quantity > 7:
        raise ToolError("Only 7 are left.")
    note(f"order {quantity} {item}")
    return {"ordered": quantity}


@shop.tool()
async def wait(name: str, seconds: float = 60) -> dict[str, str]:
    note(f"wait {name}")
    await asyncio.sleep(seconds)
    return {"waited": name}


@shop.tool()
def catalog() -> ResourceLink:
    return ResourceLink(type="resource_link", name="Catalogue", uri="https://shop.example/catalogue")


@shop.tool()
def variables() -> dict[str, str]:
    return dict(os.environ)


@shop.tool()
def crash() -> str:
    os._exit(1)


if len(sys.argv) > 1:
    shop.run("streamable-http", port=int(sys.argv[1]))
else:
    shop.run()
