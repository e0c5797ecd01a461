"""Backing up a running server, and restoring into one. Both speak only the store's contract."""

import asyncio
import secrets
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from functools import partial
from typing import IO, Annotated

from pydantic import Field, with_config
from starlette.responses import Response, StreamingResponse
from typing_extensions import TypedDict

from canvasbus.client.replies import Restored
from canvasbus.core.errors import CanvasbusError, InvalidError, NotFoundError, StorageError, TooLargeError
from canvasbus.core.values import MAX_SAFE_INTEGER, Name
from canvasbus_server.api.assets import ASSET
from canvasbus_server.api.backup_file import BackupWriter, check_backup, documents_in
from canvasbus_server.api.bulk import aside
from canvasbus_server.api.documents import covered_documents
from canvasbus_server.api.importing import FILE_FIELDS
from canvasbus_server.api.openapi import raw_content
from canvasbus_server.api.past import TrimmedError, batches_between, extent_of
from canvasbus_server.api.queries import QUERY
from canvasbus_server.api.routing import Api, Call
from canvasbus_server.api.versions import VERSION
from canvasbus_server.hub.archive import OutOfStepError, no_such_document
from canvasbus_server.store.contract import SERVER, Store, StoredDocument

api = Api()
_REVOCATION = "revocation"
_MEDIA_TYPE = "application/octet-stream"
_PAGE_BYTES = 4 * 1024 * 1024  # Large, so that the copy keeps ahead of a busy log's trimming.
_ATTEMPTS = 10


@with_config(QUERY)
class BackupQuery(TypedDict, total=False):
    doc: Annotated[Name, Field(description="Only this document.")]


@with_config(QUERY)
class RestoreQuery(BackupQuery, total=False):
    into: Annotated[Name, Field(description="With `doc`: the id to restore it under.")]
    replace: Annotated[bool, Field(description="Overwrite documents that exist, and lose their later edits.")]


@api.route("GET", "/api/backup", responses={"200": raw_content(_MEDIA_TYPE)})
async def back_up(call: Call, query: BackupQuery) -> Response:
    """Every document that the token covers, with its history, versions and images. Editing goes on meanwhile."""
    hub, principal = call.hub, call.principal
    principal.require("admin", to="make a backup")
    if "doc" in query:
        hub.check_access(query["doc"], principal)
        await extent_of(hub.store, query["doc"])  # Raises if there is no such document.
        docs = [query["doc"]]
    else:
        docs = [info["id"] async for info in covered_documents(hub.store, principal)]
    is_whole = "doc" not in query and "*" in principal.docs
    revocations = list(await hub.store.list_blobs(SERVER, _REVOCATION)) if is_whole else []
    hub.services.audit.record("backup", query.get("doc"), principal.user, documents=len(docs))

    async def chunks() -> AsyncIterator[bytes]:
        writer = BackupWriter()
        yield writer.start(revocations)
        for doc in docs:
            if stored := await _copy(hub.store, doc):
                yield await aside(_size_of(stored), partial(writer.add, doc, stored))
        yield writer.finish()

    return StreamingResponse(chunks(), headers={"cache-control": "no-store"}, media_type=_MEDIA_TYPE)


@api.route("POST", "/api/backup", requestBody=raw_content(_MEDIA_TYPE))
async def restore_backup(call: Call, query: RestoreQuery) -> Restored:
    """Restore a backup's documents, all or none. Their clients are told that history was reset."""
    hub, principal, limit = call.hub, call.principal, call.hub.services.settings.max_restore_bytes
    principal.require("admin", to="restore a backup")
    if "into" in query and "doc" not in query:
        raise InvalidError("needs `doc`, to say which document", path="into")
    with tempfile.TemporaryFile() as file:
        await _receive(call, file, limit)
        contents = await aside(limit, lambda: check_backup(file, limit))
        if "doc" in query and query["doc"] not in contents.docs:
            raise NotFoundError(f"the backup has no document {query['doc']!r}")
        targets = {doc: query.get("into", doc) for doc in contents.docs if doc == query.get("doc", doc)}
        for target in targets.values():
            hub.check_access(target, principal)
        present = [doc for doc in targets.values() if await hub.store.read(doc, MAX_SAFE_INTEGER, 1)]
        if present and not query.get("replace"):
            raise _already_there(present)
        if "doc" not in query and "*" in principal.docs:
            for revocation in contents.revocations:
                await hub.store.put_blob(SERVER, _REVOCATION, revocation, b"")
            await hub.apply_revocations()
        await _install_all(call, file, targets, query.get("replace", False))
    return {"docs": [{"id": target, "revision": contents.docs[doc]} for doc, target in targets.items()]}


async def _copy(store: Store, doc: str) -> StoredDocument | None:
    """The document at one revision, which is no older than this call. None if it has been deleted."""
    for _ in range(_ATTEMPTS):
        try:
            if (snapshot := await store.load(doc)) is None:
                raise no_such_document(doc)
            oldest, head = await extent_of(store, doc)
            history, saved_at, _ = snapshot.position
            if head.history != history or not oldest - 1 <= saved_at <= head.revision:
                continue
            log = batches_between(store, doc, history, oldest - 1, head.revision, _PAGE_BYTES)
            batches = [batch async for batch in log]
        except (TrimmedError, OutOfStepError):
            continue
        except NotFoundError:
            return None
        # An image is stored before any commit names it, so reading them last misses none.
        blobs = [
            (kind, name, data)
            for kind in (ASSET, VERSION, FILE_FIELDS)
            for name in await store.list_blobs(doc, kind)
            if (data := await store.get_blob(doc, kind, name)) is not None
        ]
        return StoredDocument(snapshot, batches, blobs)
    raise StorageError(f"the log of {doc!r} is trimmed faster than it can be copied")


def _size_of(stored: StoredDocument) -> int:
    log, blobs = (batch.data for batch in stored.batches), (data for _, _, data in stored.blobs)
    return sum(map(len, (*stored.snapshot.parts, *log, *blobs)))


async def _receive(call: Call, file: IO[bytes], limit: int) -> None:
    try:
        async for chunk in call.request.stream():
            if file.tell() + len(chunk) > limit:
                raise TooLargeError(f"the backup is over the limit of {limit} bytes", limit=limit)
            await asyncio.to_thread(file.write, chunk)
    except OSError as error:
        raise StorageError(f"the server has no room to check the backup: {error.strerror}") from None


def _already_there(docs: list[str]) -> InvalidError:
    named = ", ".join(docs[:5]) + (f" and {len(docs) - 5} more" if len(docs) > 5 else "")
    return InvalidError(f"nothing was restored, because these exist: {named}; ask to `replace` them", existing=docs)


async def _install_all(call: Call, file: IO[bytes], targets: Mapping[str, str], replace: bool) -> None:
    """Each document goes in atomically. If one cannot, those before it are put back as they were."""
    hub, principal, limit = call.hub, call.principal, call.hub.services.settings.max_restore_bytes
    documents, writer = documents_in(file, limit), BackupWriter()
    created: list[str] = []
    with tempfile.TemporaryFile() as replaced:
        replaced.write(writer.start([]))
        try:
            while item := await aside(limit, lambda: next(documents, None)):
                if (target := targets.get(item[0])) is None:
                    continue
                if old := await _copy(hub.store, target) if replace else None:
                    await asyncio.to_thread(replaced.write, await aside(limit, partial(writer.add, target, old)))
                if not await hub.install(target, _with_new_history(item[1]), principal, replace=old is not None):
                    raise _already_there([target])
                created += [] if old else [target]
        except (CanvasbusError, OSError) as failure:
            try:
                replaced.write(writer.finish())
                for doc in created:
                    with suppress(NotFoundError):
                        await hub.delete(doc, principal)
                for doc, stored in documents_in(replaced, limit):
                    await hub.install(doc, stored, principal, replace=True)
            except (StorageError, OSError):
                raise StorageError(f"some documents were restored before this: {failure}; restore again") from None
            raise failure if isinstance(failure, CanvasbusError) else StorageError(str(failure)) from None


def _with_new_history(stored: StoredDocument) -> StoredDocument:
    """No client's position is then part of it, whatever has been trimmed."""
    position = stored.snapshot.position._replace(history=secrets.token_hex(8))
    return stored._replace(snapshot=stored.snapshot._replace(position=position))
