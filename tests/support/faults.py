"""Sends numbered messages while faults happen, then counts those lost, answered twice or out of order."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx2

from .provider import Refusal
from .site import eventually
from .web import Page

CHATS = 20


@dataclass(frozen=True)
class Tally:
    accepted: int
    lost: int = 0
    doubled: int = 0
    out_of_order: int = 0
    by_agent: int = 0
    """The others got a notice, after a failed turn had handed their chat to people."""

    def report(self, line):
        for name, count in vars(self).items():
            line(
                name.replace("_", " ").capitalize(),
                count,
                most=None if name in {"accepted", "by_agent"} else 0,
            )


class Traffic:
    """Half of the chats use a webhook. The model echoes, and both it and the receiver sometimes fail."""

    def __init__(self, provider, web, secret, urls, count):
        self._web, self._urls, self._count = web, urls, count
        self._http = httpx2.Client(headers={"x-api-key": secret}, timeout=5, trust_env=False)
        self._random = random.Random(1)
        self._accepted = {chat: [] for chat in range(CHATS)}
        self._allowed = 0
        self._hook = web.serve(
            "/faults", lambda visit: Page(status=503 if self._random.random() < 0.03 else 200)
        )
        provider.fallback = self._echo

    def run(self, faults):
        """Messages are spread between the faults, and each fault begins while some are in flight."""
        with self._http, ThreadPoolExecutor(CHATS) as threads:
            senders = [threads.submit(self._send, chat) for chat in range(CHATS)]
            share = self._count // (len(faults) + 1)
            try:
                for number, fault in enumerate(faults, 1):
                    self._allowed = share * number + share // 2
                    eventually(
                        lambda number=number: sum(map(len, self._accepted.values())) >= share * number, 120
                    )
                    fault()
            finally:
                self._allowed = self._count
            for sender in senders:
                sender.result()
            deadline = time.monotonic() + 120
            while (tally := self._tally()).lost and time.monotonic() < deadline:
                time.sleep(1)
            time.sleep(2)
            return self._tally() if not tally.lost else tally

    def _echo(self, request):
        if self._random.random() < 0.02:
            return [Refusal(500, "flaky")]
        return [request.said[-1]]

    def _call(self, method, path, **options):
        deadline = time.monotonic() + 120
        while True:
            assert time.monotonic() < deadline, "no node answers"
            try:
                response = self._http.request(
                    method, f"{self._random.choice(self._urls)}/api/v1{path}", **options
                )
                if response.status_code < 500:
                    return response.raise_for_status().json()
            except httpx2.TransportError:
                pass
            time.sleep(0.1)

    def _send(self, chat):
        for number in range(chat, self._count, CHATS):
            eventually(lambda number=number: number < self._allowed, 600)
            body = {"text": f"n{number}", "chatId": f"c{chat}", "mode": "async", "timeoutMs": 120_000}
            body |= {"webhookUrl": self._hook} if chat % 2 else {}
            accepted = self._call("POST", "/messages", json=body, headers={"Idempotency-Key": str(number)})
            self._accepted[chat].append((accepted["messageId"], body["text"]))
            # After a failed turn the chat is with people, and would no longer reach the model.
            if number // CHATS % 3 == 0:
                self._call("POST", f"/admin/tickets/{accepted['ticketId']}/release")

    def _tally(self):
        lost = doubled = disordered = by_agent = 0
        # A delivery may arrive twice, under one id.
        delivered = {
            visit.json["deliveryId"]: visit.json for visit in list(self._web.visits["/faults"])
        }.values()
        for chat, accepted in self._accepted.items():
            views = [self._call("GET", f"/messages/c{chat}?after=0")["replies"]]
            by_agent += sum(reply["author"] == "agent" for reply in views[0])
            if chat % 2:
                views.append(
                    [r for body in delivered if body["chatId"] == f"c{chat}" for r in body["replies"]]
                )
            for replies in views:
                answered = [reply["replyTo"] for reply in replies]
                lost += len(dict(accepted).keys() - answered)
                doubled += len(answered) - len(dict(accepted).keys() & answered)
                disordered += sum(one > other for one, other in itertools.pairwise(answered))
                assert all(
                    r["author"] == "system" or r["text"] == dict(accepted)[r["replyTo"]] for r in replies
                )
        return Tally(sum(map(len, self._accepted.values())), lost, doubled, disordered, by_agent)
