"""JSON over HTTPS to one BMC. http.client knows no proxies and follows no redirect by itself."""

from __future__ import annotations

import base64
import hashlib
import http.client
import json
import socket
import ssl
import time
from functools import cache
from typing import Any, NamedTuple, cast
from urllib.parse import quote, urljoin, urlsplit

from clustertool.metal.bmc import LOGIN_HINT, BmcError, Endpoint, NoAnswerError, NotTakenError
from clustertool.secrets.redaction import Redactor

MAX_REPLY_BYTES = 1 << 20
MAX_REDIRECTS = 3
MAX_QUOTED = 200
# By what a redirected POST means: after the first three, the BMC may have carried it out.
_REDIRECTS = {301: NoAnswerError, 302: NoAnswerError, 303: NoAnswerError, 307: BmcError, 308: BmcError}
_BUSY = {429: NotTakenError, 502: NoAnswerError, 503: NotTakenError, 504: NoAnswerError}
_TRUST = "`clustertool power trust NODES`"


class Reply(NamedTuple):
    data: dict[str, Any]
    etag: str | None


class _TimedSocket(ssl.SSLSocket):
    """A socket's own timeout starts again with every byte that trickles in."""

    deadline: float

    def recv_into(self, *arguments: Any, **options: Any) -> int:
        self.settimeout(_time_left(self.deadline))
        return super().recv_into(*arguments, **options)


def _time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        token = base64.b64encode(f"{endpoint.settings.user}:".encode() + endpoint.password)
        self._headers = {
            "Authorization": f"Basic {token.decode()}",
            "Accept": "application/json",
            "OData-Version": "4.0",
        }
        self._redact = Redactor([endpoint.password, token])

    def quoted(self, text: object) -> str:
        """The BMC's own words, fit to be shown."""
        return " ".join(self._redact(str(text)).split())[:MAX_QUOTED]

    def request(self, method: str, link: str, body: object = None, etag: str | None = None) -> Reply:
        headers = {**self._headers, **({"If-Match": etag} if etag else {})}
        if body is not None:
            headers["Content-Type"] = "application/json"
        path, deadline = "/", time.monotonic() + self._endpoint.timeout
        text = json.dumps(body) if body else None
        for _ in range(MAX_REDIRECTS + 1):
            path = own_path(self._endpoint.address, path, link)
            response, content = self._exchange(method, path, text, headers, deadline)
            if response.status not in _REDIRECTS:
                return self._read(method, response, content)
            if method == "POST":
                raise _REDIRECTS[response.status]("the BMC redirected the request, which was not sent again")
            link = response.getheader("Location", "")
        raise BmcError("the BMC redirects without end")

    def _exchange(
        self, method: str, path: str, body: str | None, headers: dict[str, str], deadline: float
    ) -> tuple[http.client.HTTPResponse, bytes]:
        # One connection a request: BMCs drop idle ones, and a change must not be sent twice.
        connection = http.client.HTTPConnection(*self._endpoint.address)
        connection.auto_open = 0  # It would reconnect in the clear.
        connection.default_port = http.client.HTTPS_PORT
        connection.sock = self._trusted_socket(deadline)
        try:
            connection.request(method, path, body, headers)
            with connection.getresponse() as response:
                return response, response.read(MAX_REPLY_BYTES + 1)
        except OSError as error:
            raise NoAnswerError.from_cause(error, self._endpoint.timeout) from None
        except (http.client.HTTPException, ValueError):
            raise BmcError("the BMC's answer is not valid HTTP") from None
        finally:
            connection.close()

    def _trusted_socket(self, deadline: float) -> ssl.SSLSocket:
        pin, authority = self._endpoint.pin, self._endpoint.settings.ca
        if not pin:
            if authority:
                return _handshake(self._endpoint, authority.text, deadline)
            hint = f"pin it with {_TRUST}, or name its authority in `bmc.ca`"
            raise BmcError("the BMC's certificate is not pinned, so no password was sent", hint)
        link = _handshake(self._endpoint, None, deadline)
        if _fingerprint(link) != pin:
            link.close()
            hint = f"if the BMC or its certificate was replaced, run {_TRUST} with --replace"
            raise BmcError("the BMC's certificate is not the pinned one, so no password was sent", hint)
        return link

    def _read(self, method: str, response: http.client.HTTPResponse, content: bytes) -> Reply:
        if len(content) > MAX_REPLY_BYTES:
            raise BmcError(f"the BMC's answer is larger than {MAX_REPLY_BYTES >> 20} MiB")
        try:
            data = json.loads(content)
        except (ValueError, RecursionError):
            data = None
        if response.status == http.HTTPStatus.UNAUTHORIZED:
            raise BmcError("the BMC refused the login", LOGIN_HINT)
        if response.status >= http.HTTPStatus.MULTIPLE_CHOICES:
            detail = dig(data, "error", "@Message.ExtendedInfo", 0, "Message") or dig(
                data, "error", "message"
            )
            kind = _BUSY.get(response.status, BmcError)
            raise kind(f"the BMC answered {response.status}: {self.quoted(detail or response.reason)}")
        if method == "GET" and not isinstance(data, dict):
            raise BmcError("the BMC's answer is not Redfish", "check `bmc.port` and `bmc.protocol`")
        return Reply(data if isinstance(data, dict) else {}, response.getheader("ETag"))


def dig(data: Any, *path: str | int) -> Any:
    """The value at that path in a reply, or None."""
    for step in path:
        try:
            data = data[step]
        except (LookupError, TypeError):
            return None
    return data


def own_path(address: tuple[str, int], base: str, link: str) -> str:
    """The path that a link or redirect names, provided that it stays on this BMC."""
    try:
        url = urlsplit(urljoin(f"https://{address[0]}:{address[1]}{base}", link))
        if (url.scheme, url.hostname, url.port or http.client.HTTPS_PORT) == ("https", *address):
            return quote(f"{url.path or '/'}{'?' * bool(url.query)}{url.query}", safe="/%?=&$:@+,;")
    except ValueError:
        pass
    raise BmcError("the BMC points to another host, port or protocol, which was not followed")


def presented_fingerprint(endpoint: Endpoint) -> str:
    """Sends nothing but the handshake."""
    with _handshake(endpoint, None, time.monotonic() + endpoint.timeout) as link:
        return _fingerprint(link)


def _fingerprint(link: ssl.SSLSocket) -> str:
    return hashlib.sha256(link.getpeercert(binary_form=True) or b"").hexdigest()


def _handshake(endpoint: Endpoint, authority: str | None, deadline: float) -> ssl.SSLSocket:
    context = _context(authority)
    try:
        with socket.create_connection(endpoint.address, _time_left(deadline)) as plain:
            plain.settimeout(_time_left(deadline))
            link = cast("_TimedSocket", context.wrap_socket(plain, server_hostname=endpoint.address[0]))
            link.deadline = deadline
            return link
    except ssl.SSLCertVerificationError as error:
        cause = error.verify_message.replace(endpoint.address[0], "its address")
        message = f"the BMC's certificate does not verify, so no password was sent: {cause}"
        raise BmcError(message, f"check `bmc.ca`, or pin it with {_TRUST}") from None
    except ssl.SSLEOFError:
        raise NotTakenError("the BMC hung up during the TLS handshake") from None
    except ssl.SSLError as error:
        raise BmcError(f"TLS failed: {error.reason}", "Redfish needs HTTPS, with TLS 1.2 or later") from None
    except OSError as error:
        raise NotTakenError.from_cause(error, endpoint.timeout) from None


@cache
def _context(authority: str | None) -> ssl.SSLContext:
    """With no authority nothing is verified here, and the caller judges the fingerprint."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.sslsocket_class = _TimedSocket
    if authority is None:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    try:
        context.load_verify_locations(cadata=authority.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise BmcError("the file that `bmc.ca` names holds no PEM certificate") from None
    return context
