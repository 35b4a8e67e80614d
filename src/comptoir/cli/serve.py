"""`comptoir serve`."""

from typing import TYPE_CHECKING

from comptoir.cli.output import Repo, say

if TYPE_CHECKING:
    from comptoir.gateway import Gateway


def serve(repo: Repo = None) -> None:
    """Open the doors."""
    import asyncio

    from comptoir import server, settings
    from comptoir.home import Home

    asyncio.run(server.serve(settings.load(repo), Home.locate(), _announce))


async def _announce(gateway: "Gateway", urls: dict[str, str]) -> None:
    from comptoir import __version__
    from comptoir.health import examine

    health = await examine(gateway)
    password = ' -u "comptoir:$COMPTOIR_PASSWORD"' if gateway.settings.owner.password else ""
    lines = [
        f"Comptoir {__version__}",
        *(f"  {name + ' door':<12}{url}" for name, url in urls.items()),
        f"  {'repository':<12}{gateway.settings.repo}",
        f"  {'data':<12}{gateway.home.path}",
        f"  {'ask':<12}{health.runtime.name if health.runtime else 'nothing answers yet'}",
        *([f"\nTo fix: {health.why}"] if health.why else []),
        "\nTry it:",
        f"  curl{password} {urls['owner']}/api/ask -H 'content-type: application/json' "
        """-d '{"prompt":"Bonjour !"}'""",
    ]
    say("\n".join(lines) + "\n")
