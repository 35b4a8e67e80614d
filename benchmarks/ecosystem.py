"""What OpenAI's shape and the metrics add to a turn's CPU."""

import asyncio
import statistics
from dataclasses import replace

import load
from common import Site, report, throwaway_site
from load import Target
from support.site import free_port

ROUNDS = 21


async def cpu_ms(target: Target) -> float:
    before = sum(target.process.cpu_times()[:2])
    await target.turns_a_second(32, 10)
    return (sum(target.process.cpu_times()[:2]) - before) * 1000 / 320


async def ratio(one: Target, other: Target) -> float:
    """Of pairs taken back to back, each way round in turn."""
    ratios = []
    for number in range(ROUNDS):
        step = 1 if number % 2 else -1
        first, second = [await cpu_ms(target) for target in (one, other)[::step]][::step]
        ratios.append(first / second)
    return statistics.median(ratios)


def turns(site: Site, port: int) -> tuple[load.Turn, load.Turn]:
    headers = load.authorization(site, "agents")

    async def completion(http, held, streamed):
        messages = [*held.get("messages", []), {"role": "user", "content": "Et ensuite ?"}]
        body = {"model": "piqline", "messages": messages}
        async with http.post(
            f"http://127.0.0.1:{port}/v1/chat/completions", json=body, headers=headers
        ) as response:
            held["messages"] = [*messages, (await response.json())["choices"][0]["message"]]

    return load.agent_turn(port, headers), completion


async def compare(site: Site, unmetered: Site) -> None:
    port, other = free_port(), free_port()
    (turn, completion), (bare_turn, _) = turns(site, port), turns(unmetered, other)
    async with (
        load.instant_model(site) as (_, url),
        load.comptoir(site, turn, port, url) as agents,
        load.comptoir(unmetered, bare_turn, other, url, metrics=False) as bare,
    ):
        report(
            "A chat completion / an agent turn",
            await ratio(replace(agents, turn=completion), agents),
            most=1.2,
        )
        report("A turn with metrics / without", await ratio(agents, bare), most=1.05)


if __name__ == "__main__":
    with throwaway_site() as made, throwaway_site() as second:
        asyncio.run(compare(made, second))
