"""The HTTP API, for programs that need no live replica."""

from typing import Any, Self
from urllib.parse import quote

import httpx2
import orjson

from canvasbus.client.connection import TokenSource, fetch_token, is_loopback
from canvasbus.core.errors import DisconnectedError, error_from_wire


def doc_path(doc: str, rest: str = "") -> str:
    return f"/api/docs/{quote(doc, safe='')}{rest}"


class HttpClient:
    """Use with `async with`. Every refusal is raised as its CanvasbusError."""

    def __init__(self, url: str, *, token: TokenSource, timeout: float = 60) -> None:
        self._url, self._token = url.replace("ws", "http", 1) if url.startswith("ws") else url, token
        self._http = httpx2.AsyncClient(base_url=self._url, timeout=timeout, trust_env=not is_loopback(url))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.aclose()

    async def send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """The options are httpx2's."""
        headers = {"authorization": f"Bearer {await fetch_token(self._token)}", **options.pop("headers", {})}
        try:
            response = await self._http.request(method, path, headers=headers, **options)
        except (httpx2.TransportError, httpx2.InvalidURL) as error:
            raise DisconnectedError(f"cannot reach {self._url}: {error or type(error).__name__}") from None
        if response.is_success:
            return response
        try:
            refusal = error_from_wire(response.json())
        except (ValueError, KeyError, TypeError):
            refusal = DisconnectedError(f"{self._url} answered {response.status_code}, and not as canvasbus does")
        raise refusal

    async def call(self, method: str, path: str, body: object = None, **query: object) -> Any:
        """Send JSON and return the JSON reply."""
        params = {name: value for name, value in query.items() if value is not None}
        response = await self.send(method, path, json=body, params=params)
        return orjson.loads(response.content) if response.content else None
