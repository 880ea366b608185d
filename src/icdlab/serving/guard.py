"""What a request must pass before it reaches a route: its host, its origin, its token and its size."""

import ipaddress
import logging
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from icdlab.errors import describe

MAX_BODY_BYTES = 16 * 2**20
TOO_LARGE = (413, f"the request is over the limit of {MAX_BODY_BYTES // 2**20} MB")
PUBLIC = ("/", "/health", "/review/proof")  # and the page's own files. None holds or takes a note.
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, any_host: bool) -> None:
        self.app, self.token, self.any_host = app, token, any_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal, body = self._refusal(scope), bytearray()
        while not refusal:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            refusal = TOO_LARGE if len(body) > MAX_BODY_BYTES else None
            if not message.get("more_body"):
                break
        if not refusal:
            whole = [{"type": "http.request", "body": bytes(body)}]

            async def replay() -> Message:
                return whole.pop() if whole else await receive()

            try:
                await self.app(scope, replay, send_with_headers)
                return
            except Exception as error:  # the server would log its message, which may quote the note
                logging.getLogger("uvicorn.error").error(describe(error))
                refusal = (500, "the server failed; its log says where")
        await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        is_public = scope["path"] in PUBLIC or scope["path"].startswith("/static/")
        # Without a token, a page elsewhere could reach this port by pointing a name of its own at loopback.
        if not self.any_host and not is_loopback(_hostname(host)):
            return 400, "the Host header must be a loopback address"
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            return 403, "requests from other sites are refused"
        offered = headers.get("authorization", "").encode()
        if self.token and not is_public and not secrets.compare_digest(offered, f"Bearer {self.token}".encode()):
            return 401, "send the token as `Authorization: Bearer TOKEN`"
        return TOO_LARGE if int(headers.get("content-length", 0)) > MAX_BODY_BYTES else None


def _hostname(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
