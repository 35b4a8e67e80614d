"""An aiohttp server on loopback, on a thread of its own."""

import asyncio
import threading

from aiohttp import web


class Loopback:
    """A subclass gives `routes`."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.port = asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**27)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        return self._runner.addresses[0][1]


async def opened(event):
    """Waits for a threading.Event."""
    while not event.is_set():  # noqa: ASYNC110 (another thread sets it)
        await asyncio.sleep(0.005)
