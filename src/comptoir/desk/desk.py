"""What a channel does: hand a message in, and wait for replies."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from comptoir.desk import chats, intake, pipeline
from comptoir.desk.answers import Answers
from comptoir.desk.chats import Chat
from comptoir.desk.intake import Incoming, Receipt
from comptoir.desk.operators import Operators
from comptoir.desk.outbox import Outbox
from comptoir.settings import Limits
from comptoir.store.database import Database
from comptoir.store.jobs import Jobs
from comptoir.tasks import uninterrupted

MAX_WAIT_MS = 60_000


class Desk:
    def __init__(
        self, database: Database, jobs: Jobs, outbox: Outbox, answers: Answers, limits: Limits
    ) -> None:
        self.outbox = outbox
        self.operators = Operators(database, jobs, outbox)
        self._database = database
        self._jobs = jobs
        self._max_backlog = limits.message_backlog
        self._pipeline = pipeline.Pipeline(database, outbox, answers)
        self._awaited = Counter[tuple[str, int]]()
        """The messages whose sender is still on the line, and whose replies a drain therefore leaves."""
        jobs.define(pipeline.JOB, self._pipeline.work, at_once=limits.model_concurrency)

    async def accept(self, new: Incoming) -> Receipt:
        await self._jobs.ready()
        try:
            return await self._database.write(self._accept, new)
        except intake.Raced:
            return await self._database.write(self._accept, new)

    async def replies_to(self, receipt: Receipt, seconds: float) -> Sequence[Any]:
        """They then count as delivered. Empty if the time ran out."""
        chat, place = receipt.chat, (receipt.chat.id, receipt.message)
        self._awaited[place] += 1
        try:
            found = await self._database.news.wait_for(
                chat.topic, seconds, lambda: self._database.look_up(chats.replies_to, chat, receipt.message)
            )
            if found and found[0]:
                await self._database.jot(chats.take, chat, [row["id"] for row in found[0]])
            return found[0] if found else []
        finally:
            self._awaited[place] -= 1
            if not self._awaited[place]:
                del self._awaited[place]
            self._database.news.spread([chat.topic])

    async def drain(self, chat: Chat, seconds: float) -> Sequence[Any]:
        async def look() -> list[Any]:
            rows = await self._database.look_up(chats.unread, chat)
            if not (rows := [row for row in rows if (chat.id, row["reply_to"]) not in self._awaited]):
                return []
            taken = await uninterrupted(self._database.write(chats.take, chat, [row["id"] for row in rows]))
            return [row for row in rows if row["id"] in taken]

        return await self._database.news.wait_for(chat.topic, seconds, look)

    async def read(self, chat: Chat, after: int, seconds: float, *, own_too: bool = False) -> Sequence[Any]:
        return await self._database.news.wait_for(
            chat.topic, seconds, lambda: self._database.look_up(chats.after, chat, after, own_too=own_too)
        )

    def _accept(self, connection: sa.Connection, new: Incoming) -> Receipt:
        receipt = intake.store(connection, new, self._max_backlog)
        # Otherwise the job of the message ahead goes on to this one.
        if receipt.first:
            awaiting = None if receipt.for_agent else pipeline.next_of(connection, new.chat.id)
            if awaiting:
                self._pipeline.conclude(connection, awaiting, None, [])
            else:
                self._jobs.add(connection, pipeline.JOB, new.chat.id)
        return receipt
