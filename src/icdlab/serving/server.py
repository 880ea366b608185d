"""The server of `icdlab serve` and `icdlab review`."""

from contextlib import suppress
from socket import socket
from urllib.parse import quote

import uvicorn

from icdlab.coder import Coder
from icdlab.errors import IcdlabError
from icdlab.serving.app import create_app
from icdlab.serving.guard import is_loopback
from icdlab.serving.queue import Queue
from icdlab.serving.secret import make_output_private, review_secret
from icdlab.terminal import say

MIN_TOKEN_CHARACTERS = 16
GRACE_SECONDS = 5  # for requests to end after SIGTERM; a stalled upload never would


def require_token(host: str, token: str | None) -> str | None:
    if (token or not is_loopback(host)) and len(token or "") < MIN_TOKEN_CHARACTERS:
        raise IcdlabError(
            f"serving on {host} needs a token of at least {MIN_TOKEN_CHARACTERS} characters in ICDLAB_TOKEN; "
            "`openssl rand -hex 24` makes one"
        )
    return token


def serve(coder: Coder, host: str, port: int, token: str | None, queue: Queue | None = None) -> None:
    require_token(host, token)
    coder.predict("warming up", top=1)
    address, secret = f"http://{f'[{host}]' if ':' in host else host}:{port}/", None
    if queue:
        secret = token or review_secret(queue.journal.path, port)
        address += f"#token={quote(secret, safe='')}"  # a browser sends the fragment to no server, proxy or log
        make_output_private()

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket] | None = None) -> None:
            await super().startup(sockets)  # first, or the address could lead to another user's server on this port
            say(f"Serving {coder.name} at {address} (Ctrl-C stops it)")
            if coder.warning:
                say(coder.warning, "bold red")
            if not is_loopback(host):
                say("Notes cross the network unencrypted unless a TLS proxy stands in front.", "yellow")

    app = create_app(coder, token, queue, secret)
    config = uvicorn.Config(
        app, host=host, port=port, log_level="warning", server_header=False, timeout_graceful_shutdown=GRACE_SECONDS
    )
    with suppress(KeyboardInterrupt):
        Server(config).run()
