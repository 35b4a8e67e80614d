"""Gets a first model for a machine that has nothing to answer with."""

from collections.abc import Callable

from comptoir.errors import ComptoirError
from comptoir.models.catalog import Entry, catalog, free_memory, size
from comptoir.models.library import Library
from comptoir.models.offer import Models


def candidates(models: Models) -> list[Entry]:
    """Nothing if a model can answer, and only the default if the settings name one of the catalog's."""
    if not models.offered():
        return [entry for entry in catalog().values() if entry.automatic]
    llama = models.local(models.choose())
    return [llama.entry] if llama and llama.entry and not llama.present else []


async def pull_first(models: Models, slots: int, say: Callable[[str], None]) -> None:
    problem = None
    for entry in candidates(models):
        if (needed := entry.memory_bytes(slots)) > (free := free_memory()):
            say(problem := f"{entry.id} needs {size(needed)} of memory, and {size(free)} is free.")
            continue
        try:
            await pull_aloud(models.library, entry, say)
        except ComptoirError as error:
            say(problem := f"{entry.id} could not be pulled: {error.message}")
            if error.code == "hub_unreachable":
                break
        else:
            say(f"{entry.id} is ready, and answers from now on.")
            return
    if problem:
        models.pull_problem = problem
        say(models.absence().message.replace(f" {problem}", ""))


async def pull_aloud(library: Library, entry: Entry, say: Callable[[str], None]) -> None:
    """Pulls a model, with a line for each tenth of its download and of its conversion."""
    say(f"Pulling {entry.id} ({size(entry.bytes)}). {entry.description}")
    told = 0
    async for progress in library.pull(entry).follow():
        share = progress.completed_bytes / progress.total_bytes + (progress.converted_share or 0)
        if int(share * 10) > told:
            say(f"  {progress}")
            told = int(share * 10)
