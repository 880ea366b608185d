"""`icdlab serve`."""

import uvicorn

from icdlab.coder import Coder
from icdlab.errors import IcdlabError
from icdlab.serving.app import create_app
from icdlab.serving.guard import is_loopback
from icdlab.terminal import say

MIN_TOKEN_CHARACTERS = 16
GRACE_SECONDS = 5  # for requests to end after SIGTERM; a stalled upload never would


def serve(ref: str | None, host: str, port: int, token: str | None, trust_code: bool = False) -> None:
    if (token or not is_loopback(host)) and len(token or "") < MIN_TOKEN_CHARACTERS:
        raise IcdlabError(
            f"serving on {host} needs a token of at least {MIN_TOKEN_CHARACTERS} characters in ICDLAB_TOKEN; "
            "`openssl rand -hex 24` makes one"
        )
    coder = Coder.load(ref, trust_code=trust_code)
    coder.predict("warming up", top=1)
    say(f"Serving {coder.name} at http://{f'[{host}]' if ':' in host else host}:{port}/ (Ctrl-C stops it)")
    if coder.warning:
        say(coder.warning, "bold red")
    if not is_loopback(host):
        say("Notes cross the network unencrypted unless a TLS proxy stands in front.", "yellow")
    app = create_app(coder, token)
    uvicorn.run(
        app, host=host, port=port, log_level="warning", server_header=False, timeout_graceful_shutdown=GRACE_SECONDS
    )
