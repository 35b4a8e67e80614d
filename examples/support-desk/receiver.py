"""Prints the replies that Comptoir delivers. Its argument is the port, and KEY is the key that sent the messages."""

import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

from comptoir.client import Delivery, verify_webhook

MAX_BYTES = 10 * 2**20
# A delivery may arrive twice. A real receiver keeps these ids in its database.
seen: set[str | None] = set()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        body = self.rfile.read(min(int(length), MAX_BYTES)) if length.isdecimal() else b""
        delivery = verify_webhook(body, self.headers["X-Cradle-Signature"], os.environ["KEY"])
        if delivery.ok and delivery.id not in seen:
            show(delivery)
            seen.add(delivery.id)
        self.send_response_only(HTTPStatus.NO_CONTENT if delivery.ok else HTTPStatus.UNAUTHORIZED)
        self.end_headers()


def show(delivery: Delivery) -> None:
    for reply in delivery.replies:
        sources = "".join(f" [{source.title}]" for source in reply.sources)
        print(f"{delivery.chat_id} <- {reply.author}: {reply.text or reply.filename}{sources}", flush=True)


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver).serve_forever()
