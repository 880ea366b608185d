"""The one thread that runs the model."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any

from fastapi import HTTPException, Request

MAX_QUEUE = 32


class Worker:
    """Requests beyond a short queue are refused at once."""

    def __init__(self) -> None:
        self.thread, self.waiting = ThreadPoolExecutor(1), 0

    async def run[T](self, request: Request, work: Callable[[Event], T]) -> T:
        """If the client goes, work that has not begun never does, and the event tells work that has."""
        if self.waiting >= MAX_QUEUE:
            raise HTTPException(429, f"{MAX_QUEUE} requests are waiting already", {"Retry-After": "1"})
        self.waiting += 1
        abandoned = Event()
        result, gone = asyncio.wrap_future(self.thread.submit(work, abandoned)), asyncio.ensure_future(_gone(request))
        try:
            either: list[asyncio.Future[Any]] = [result, gone]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise HTTPException(499, "the client has gone")
            return result.result()
        finally:
            self.waiting -= 1
            abandoned.set()
            result.cancel()
            gone.cancel()


async def _gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
