"""Creating, listing, reading and committing to documents."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

from pydantic import Field, with_config
from starlette.responses import Response
from typing_extensions import TypedDict

from canvasbus.client.replies import DocumentInfo, DocumentList, DocumentState
from canvasbus.core.rights import Principal
from canvasbus.core.submissions import CommitMessage, Submission
from canvasbus_server.api.bulk import streamed_json
from canvasbus_server.api.past import nodes_at
from canvasbus_server.api.queries import DEFAULT_LIMIT, QUERY, Limit, Revision
from canvasbus_server.api.routing import Api, Call, json_response
from canvasbus_server.store.contract import Store

api = Api()
_IDS_PER_READ = 500


@with_config(QUERY)
class ListQuery(TypedDict, total=False):
    after: Annotated[str, Field(max_length=128, description="The last id of the page before.")]
    limit: Limit


@with_config(QUERY)
class ReadQuery(TypedDict, total=False):
    revision: Revision


async def covered_documents(store: Store, principal: Principal, after: str = "") -> AsyncGenerator[DocumentInfo, None]:
    while True:
        page = await store.list_documents(after, _IDS_PER_READ)
        for after, revision in page:
            if principal.may_open(after):
                yield {"id": after, "revision": revision}
        if len(page) < _IDS_PER_READ:
            return


@api.route("GET", "/api/docs")
async def list_documents(call: Call, query: ListQuery) -> DocumentList:
    """The documents that the token covers, in order of id."""
    docs: list[DocumentInfo] = []
    async with aclosing(covered_documents(call.hub.store, call.principal, query.get("after", ""))) as covered:
        async for info in covered:
            if len(docs) == query.get("limit", DEFAULT_LIMIT):
                return {"docs": docs, "more": True}
            docs.append(info)
    return {"docs": docs, "more": False}


@api.route("PUT", "/api/docs/{doc}", reply=DocumentInfo, responses={"201": {"description": "Created"}})
async def create_document(call: Call) -> Response:
    """Create the document if it is absent."""
    created = await call.hub.create(call.doc, call.principal)
    room = await call.hub.read(call.doc, call.principal)
    return json_response({"id": call.doc, "revision": room.document.revision}, 201 if created else 200)


@api.route("DELETE", "/api/docs/{doc}", responses={"204": {}})
async def delete_document(call: Call) -> Response:
    """Remove the document with its history and images."""
    await call.hub.delete(call.doc, call.principal)
    return Response(status_code=204)


@api.route("GET", "/api/docs/{doc}", reply=DocumentState)
async def read_document(call: Call, query: ReadQuery) -> Response:
    """The document's nodes, now or at a revision that is still kept."""
    room = await call.hub.read(call.doc, call.principal)
    revision = query.get("revision", room.document.revision)
    nodes = await nodes_at(call.hub, room, revision)
    return streamed_json({"revision": revision, "nodes": list(nodes.values())})


@api.route("POST", "/api/docs/{doc}/commits")
async def commit(call: Call, body: Submission) -> CommitMessage:
    """Commit a transaction. A resend with the same action id returns the first commit."""
    return await call.hub.commit(call.doc, body, call.principal)
