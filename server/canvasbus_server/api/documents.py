"""Creating, reading and committing to documents."""

from starlette.responses import Response
from typing_extensions import TypedDict

from canvasbus.core.nodes import Node
from canvasbus.core.submissions import CommitMessage, Submission
from canvasbus_server.api.routing import Api, Call, json_response

api = Api()


class DocumentState(TypedDict):
    revision: int
    nodes: list[Node]


@api.route("PUT", "/api/docs/{doc}")
async def create_document(call: Call) -> Response:
    """Create the document if it is absent."""
    created = await call.hub.create(call.doc, call.principal)
    room = await call.hub.read(call.doc, call.principal)
    return json_response({"id": call.doc, "revision": room.document.revision}, 201 if created else 200)


@api.route("DELETE", "/api/docs/{doc}")
async def delete_document(call: Call) -> Response:
    """Remove the document with its history and images."""
    await call.hub.delete(call.doc, call.principal)
    return Response(status_code=204)


@api.route("GET", "/api/docs/{doc}")
async def read_document(call: Call) -> DocumentState:
    """The document's nodes."""
    document = (await call.hub.read(call.doc, call.principal)).document
    return {"revision": document.revision, "nodes": list(document.nodes.values())}


@api.route("POST", "/api/docs/{doc}/commits")
async def commit(call: Call, body: Submission) -> CommitMessage:
    """Commit a transaction. A resend with the same action id returns the first commit."""
    return await call.hub.commit(call.doc, body, call.principal)
