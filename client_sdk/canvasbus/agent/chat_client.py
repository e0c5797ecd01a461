"""One request to an OpenAI-compatible chat completions endpoint.

Endpoints echo keys and prompts in their errors, so nothing that one says is ever quoted.
"""

import re
import ssl
from collections.abc import Mapping
from functools import cache
from typing import Any

import httpx2
import orjson

from canvasbus.agent.scanner import CUT_SHORT
from canvasbus.client.connection import is_loopback
from canvasbus.core.errors import InvalidError, ProviderError

#: Room for a plan of the largest size beside a long train of reasoning.
MAX_RESPONSE_BYTES = 1024 * 1024
_ROUTE = "/chat/completions"
_KEY = re.compile(r"[!-~]*")
_CAUSES = {
    400: "it refused the request; check the model's name, its options and the size of its context window",
    401: "it did not accept the key",
    402: "the account needs credit",
    403: "the key may not use this model",
    404: "check the URL and the model's name",
    413: "the request is too large for it",
    429: "it is rate limited, or the quota is spent",
    503: "it is busy or still loading",
}


class ProviderTimeoutError(ProviderError):
    status = 504

    def __init__(self, seconds: float) -> None:
        super().__init__(f"the model gave no answer in {seconds:g} s")


@cache
def tls_context() -> ssl.SSLContext:
    """Made once: loading the system's certificates blocks for tens of milliseconds."""
    return httpx2.create_ssl_context()


def completions_url(text: str) -> httpx2.URL:
    """A bare host gets /v1/chat/completions, a path such as /v1 gets /chat/completions, and a full endpoint stays."""
    try:
        url = httpx2.URL(text.strip())
        if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) <= 65535:
            raise ValueError
    except (httpx2.InvalidURL, ValueError):
        raise InvalidError("must be a URL that starts with http:// or https://", path="url") from None
    # HTTP libraries and proxies log URLs.
    if url.userinfo or set(url.params) - {"api-version"}:
        raise InvalidError("must hold no password, and no query but api-version; give a key by itself", path="url")
    path, mark, query = url.raw_path.decode().partition("?")
    path = (path.rstrip("/") or "/v1").removesuffix(_ROUTE) + _ROUTE
    return url.copy_with(raw_path=f"{path}{mark}{query}".encode(), fragment=None)


def key_headers(key: str | None) -> dict[str, str]:
    # Checked here because the HTTP library's own refusal quotes the header.
    if not _KEY.fullmatch(key := (key or "").strip()):
        raise InvalidError("must be printable ASCII with no spaces", path="key")
    return {"authorization": f"Bearer {key}"} if key else {}


class ChatClient:
    """Each request has a connection of its own, so there is nothing to close and no cookie is kept."""

    def __init__(self, url: str, key: str | None, transport: httpx2.AsyncBaseTransport | None = None) -> None:
        self._url, self._transport = completions_url(url), transport
        self._headers = {"content-type": "application/json", **key_headers(key)}
        self._uses_proxies = transport is None and not is_loopback(str(self._url))

    async def complete(self, body: Mapping[str, Any]) -> str:
        """The text of the reply. The caller sets the deadline."""
        http = httpx2.AsyncClient(
            transport=self._transport, verify=tls_context(), trust_env=self._uses_proxies, timeout=None
        )
        try:
            async with (
                http,
                http.stream("POST", self._url, content=orjson.dumps(body), headers=self._headers) as answer,
            ):
                received = await _read(answer)
        except httpx2.HTTPError as error:
            raise ProviderError(f"the connection to the model failed ({type(error).__name__})") from None
        try:
            return _reply_text(orjson.loads(received)["choices"][0])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ProviderError("the model's endpoint did not answer with a chat completion") from None


async def _read(answer: httpx2.Response) -> bytearray:
    if not answer.is_success:
        status = answer.status_code
        cause = "redirects are not followed" if 300 <= status < 400 else _CAUSES.get(status, "it gave no reply")
        raise ProviderError(f"the model's endpoint answered {status}: {cause}", endpointStatus=status)
    received = bytearray()
    async for chunk in answer.aiter_bytes():
        received += chunk
        if len(received) > MAX_RESPONSE_BYTES:
            raise ProviderError(f"the model's response is over the limit of {MAX_RESPONSE_BYTES} bytes")
    return received


def _reply_text(choice: Mapping[str, Any]) -> str:
    message, finish = choice["message"], choice.get("finish_reason")
    if finish == "length":
        raise CUT_SHORT.error()
    if finish == "content_filter" or message.get("refusal"):
        raise InvalidError("the model refused to make a plan", path="content", cause="refusal")
    if calls := message.get("tool_calls"):
        # Every call is kept, so that the parser can refuse two different plans.
        arguments = (call["function"]["arguments"] for call in calls)
        return "\n".join(each if isinstance(each, str) else orjson.dumps(each).decode() for each in arguments)
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part["text"] for part in content if part["type"] == "text")
