"""Saying why an encoder could not be had from the Hugging Face hub."""

import ssl
from collections.abc import Iterator
from urllib.request import getproxies

from icdlab.errors import DISK_FULL, IcdlabError, describe

PROXY_ADVICE = "Check HTTPS_PROXY, with any user name and password in it"


def encoder_error(name: str, error: Exception, offline_advice: str) -> IcdlabError:
    """The libraries' own messages are left out, since a proxy's address may hold a password."""
    if describe(error) == DISK_FULL:
        return IcdlabError(DISK_FULL)
    return IcdlabError(f"the encoder {name} could not be loaded{_cause(error, offline_advice)}")


def _cause(error: Exception, offline_advice: str) -> str:
    causes = list(_chain(error))
    kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    responses = (getattr(cause, "response", None) for cause in causes)
    status = next((response.status_code for response in responses if response is not None), None)
    if "ProxyError" in kinds or status == 407:
        return f": the proxy refused the download. {PROXY_ADVICE}, and that it admits huggingface.co"
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return ": the server's certificate is not trusted. Behind a proxy, name its certificate in SSL_CERT_FILE"
    if status and (status == 429 or status >= 500):
        return f": the hub, or a proxy on the way, answered with error {status}. Try again later"
    if status:
        return (
            f": the hub, or a proxy on the way, answered with error {status}. Check the name and the revision, that "
            "the proxy admits huggingface.co, and for a private model HF_TOKEN"
        )
    if "TransportError" in kinds and getproxies().keys() & {"http", "https", "all"}:
        return f": the proxy could not be reached, or broke off. {PROXY_ADVICE}"
    return f" ({type(error).__name__}). Check the name and the network, or {offline_advice}"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
