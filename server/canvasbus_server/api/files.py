"""Import and export."""

from typing import Annotated, get_args

import orjson
from pydantic import Field, with_config
from starlette.responses import Response
from typing_extensions import TypedDict

from canvasbus.client.replies import Format, Imported
from canvasbus.core.values import Name, Text
from canvasbus_server.api import assets
from canvasbus_server.api.bulk import NODE_BYTES, aside, streamed
from canvasbus_server.api.importing import FILE_FIELDS, check_may_import, import_file
from canvasbus_server.api.openapi import raw_content
from canvasbus_server.api.queries import QUERY
from canvasbus_server.api.routing import Api, Call
from canvasbus_server.formats import write_board
from canvasbus_server.formats.board import Board

api = Api(assets.api)
_SUFFIXES = {"json": "json", "excalidraw": "excalidraw", "jsoncanvas": "canvas"}


@with_config(QUERY)
class ImportQuery(TypedDict, total=False):
    actionId: Annotated[Name, Field(description="With one, a resend returns the first result.")]
    label: Text


@with_config(QUERY)
class ExportQuery(TypedDict, total=False):
    format: Format


@api.route("POST", "/api/docs/{doc}/import", requestBody=raw_content("application/octet-stream"))
async def import_board(call: Call, query: ImportQuery) -> Imported:
    """Add an Excalidraw, JSON Canvas or canvasbus JSON file as one commit, creating the document if it is absent.

    The format is told from the content. Nodes whose ids are taken get new ones.
    """
    doc = call.doc
    check_may_import(call.principal)
    data = await call.read_body(call.hub.services.settings.max_import_bytes)
    return await import_file(call.hub, doc, data, call.principal, query.get("actionId"), query.get("label"))


@api.route("GET", "/api/docs/{doc}/export", reply=dict[str, object])
async def export_board(call: Call, query: ExportQuery) -> Response:
    """The document as a file, with its images. The default format is `json`."""
    doc, store, file_format = call.doc, call.hub.store, query.get("format", "json")
    document = (await call.hub.read(doc, call.principal)).document
    board = Board(list(document.nodes.values()), revision=document.revision)
    if stored := await store.list_blobs(doc, assets.ASSET):
        shown = (node["payload"].get("asset") for node in board.nodes)
        for name in dict.fromkeys(name for name in shown if isinstance(name, str) and name in stored):
            if image := await store.get_blob(doc, assets.ASSET, name):
                board.assets[name] = image
    for name in get_args(Format) if file_format == "json" else [file_format]:
        if fields := await store.get_blob(doc, FILE_FIELDS, name):
            board.file_fields[name] = orjson.loads(fields)
    size = NODE_BYTES * len(board.nodes) + sum(map(len, board.assets.values()))
    chunks = await aside(size, lambda: write_board(board, file_format))
    return streamed(chunks, size, {"content-disposition": f'attachment; filename="{doc}.{_SUFFIXES[file_format]}"'})
