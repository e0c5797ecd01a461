"""The HTTP API, for programs that need no live replica."""

import secrets
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any, Self, cast
from urllib.parse import quote

import httpx2
import orjson

from canvasbus.client.connection import TokenSource, fetch_token, is_loopback
from canvasbus.client.editing import given
from canvasbus.client.events import HistoryGapError
from canvasbus.client.replies import DocumentInfo, DocumentState, Feed, Format, Imported, ListedCommit, Version
from canvasbus.core.commands import Command
from canvasbus.core.errors import DisconnectedError, error_from_wire
from canvasbus.core.submissions import Commit, Scope

_PAGE = 1_000


def doc_path(doc: str, rest: str = "") -> str:
    return f"/api/docs/{quote(doc, safe='')}{rest}"


class HttpClient:
    """Use with `async with`. Every refusal is raised as its CanvasbusError.

    A call that commits makes up an `action_id` unless it is given one. Give one to make a retry safe.
    """

    def __init__(self, url: str, *, token: TokenSource, timeout: float | None = 60) -> None:
        self._url, self._token = url.replace("ws", "http", 1) if url.startswith("ws") else url, token
        self._http = httpx2.AsyncClient(base_url=self._url, timeout=timeout, trust_env=not is_loopback(url))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def stream(self, method: str, path: str, **options: Any) -> AsyncIterator[httpx2.Response]:
        """A successful response whose body has yet to be read. The options are httpx2's."""
        headers = {"authorization": f"Bearer {await fetch_token(self._token)}", **options.pop("headers", {})}
        try:
            async with self._http.stream(method, path, headers=headers, **options) as response:
                if not response.is_success:
                    raise self._refusal(response.status_code, await response.aread())
                yield response
        except (httpx2.TransportError, httpx2.InvalidURL) as error:
            raise DisconnectedError(f"cannot reach {self._url}: {str(error) or type(error).__name__}") from None

    def _refusal(self, status: int, body: bytes) -> Exception:
        try:
            return error_from_wire(orjson.loads(body))
        except (ValueError, KeyError, TypeError):
            return DisconnectedError(f"{self._url} answered {status}, and not as canvasbus does")

    async def send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        async with self.stream(method, path, **options) as response:
            await response.aread()
        return response

    async def call(self, method: str, path: str, body: object = None, **query: object) -> Any:
        """Send JSON and return the JSON reply."""
        response = await self.send(method, path, json=body, params=given(**query))
        try:
            return orjson.loads(response.content) if response.content else None
        except ValueError:
            raise self._refusal(response.status_code, b"") from None

    async def documents(self) -> AsyncIterator[DocumentInfo]:
        """Every document that the token covers."""
        page: Any = {"docs": [{"id": ""}], "more": True}
        while page["more"]:
            page = await self.call("GET", "/api/docs", after=page["docs"][-1]["id"], limit=_PAGE)
            for info in page["docs"]:
                yield info

    async def create(self, doc: str) -> DocumentInfo:
        return cast(DocumentInfo, await self.call("PUT", doc_path(doc)))

    async def delete(self, doc: str) -> None:
        await self.call("DELETE", doc_path(doc))

    async def read(self, doc: str, revision: int | None = None) -> DocumentState:
        return cast(DocumentState, await self.call("GET", doc_path(doc), revision=revision))

    async def submit(
        self,
        doc: str,
        commands: Iterable[Command],
        *,
        label: str | None = None,
        expected_revision: int | None = None,
        scope: Scope | None = None,
        action_id: str | None = None,
    ) -> Commit:
        options = {"label": label, "expectedRevision": expected_revision, "scope": scope}
        return await self._commit(doc, "/commits", action_id, commands=list(commands), **options)

    async def undo(
        self, doc: str, revision: int | None = None, *, partial: bool = False, action_id: str | None = None
    ) -> Commit:
        return await self._commit(doc, "/undo", action_id, revision=revision, partial=partial)

    async def redo(self, doc: str, *, partial: bool = False, action_id: str | None = None) -> Commit:
        return await self._commit(doc, "/redo", action_id, partial=partial)

    async def restore(
        self, doc: str, *, revision: int | None = None, version: str | None = None, action_id: str | None = None
    ) -> Commit:
        return await self._commit(doc, "/restore", action_id, revision=revision, version=version)

    async def _commit(self, doc: str, route: str, action_id: str | None, **fields: Any) -> Commit:
        body = given(actionId=action_id or secrets.token_urlsafe(9), **fields)
        return Commit.from_wire(await self.call("POST", doc_path(doc, route), body))

    async def history(
        self,
        doc: str,
        *,
        after: int | None = None,
        newest_first: bool = False,
        commands: bool = True,
        page: int = _PAGE,
    ) -> AsyncIterator[ListedCommit]:
        """The commits that are kept. Raises NotFoundError if some after `after` are not."""
        query: dict[str, object] = {"after": after, "order": "newest" if newest_first else "oldest"}
        history = None
        while True:
            feed: Feed = await self.call("GET", doc_path(doc, "/commits"), limit=page, commands=commands, **query)
            if (history := history or feed["history"]) != feed["history"]:
                raise HistoryGapError("the document's history was reset while it was being read")
            for commit in feed["commits"]:
                yield commit
            if not feed["more"]:
                return
            query["before" if newest_first else "after"] = feed["commits"][-1]["revision"]

    async def save_version(self, doc: str, name: str, revision: int | None = None) -> Version:
        return cast(Version, await self.call("POST", doc_path(doc, "/versions"), given(name=name, revision=revision)))

    async def versions(self, doc: str) -> list[Version]:
        return cast(list[Version], (await self.call("GET", doc_path(doc, "/versions")))["versions"])

    async def import_file(
        self, doc: str, content: bytes | AsyncIterable[bytes], *, label: str | None = None, action_id: str | None = None
    ) -> Imported:
        query = given(label=label, actionId=action_id)
        return cast(Imported, (await self.send("POST", doc_path(doc, "/import"), content=content, params=query)).json())

    async def export(self, doc: str, format: Format = "json") -> bytes:
        return (await self.send("GET", doc_path(doc, "/export"), params={"format": format})).content

    async def upload_asset(self, doc: str, image: bytes) -> str:
        """The id to put in a node's `payload.asset`."""
        return cast(str, (await self.send("POST", doc_path(doc, "/assets"), content=image)).json()["id"])

    async def read_asset(self, doc: str, asset: str) -> bytes:
        return (await self.send("GET", doc_path(doc, f"/assets/{quote(asset, safe='')}"))).content

    async def revoke(self, user: str) -> None:
        await self.call("POST", "/api/revocations", {"user": user})
