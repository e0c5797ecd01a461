"""Bringing a file into a document: all of it, or nothing."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import orjson
from pydantic import TypeAdapter

from canvasbus.client.replies import Imported
from canvasbus.core.commands import Command
from canvasbus.core.errors import CanvasbusError, InvalidError, NotFoundError, TooLargeError
from canvasbus.core.nodes import Node
from canvasbus.core.policy import check_label
from canvasbus.core.receipts import receipt_key
from canvasbus.core.rights import Principal, check_may_commit
from canvasbus.core.submissions import Import
from canvasbus.core.values import JsonObject
from canvasbus_server.api.assets import ASSET, check_assets_fit, store_assets
from canvasbus_server.api.bulk import NODE_BYTES, aside, exclusively
from canvasbus_server.api.past import nodes_at
from canvasbus_server.formats import read_board
from canvasbus_server.formats.board import Board, Json, check
from canvasbus_server.formats.renaming import fit_beside
from canvasbus_server.hub.hub import Hub

#: The kind of blob, named by format, that holds what a file had beside its nodes.
FILE_FIELDS = "file-fields"
_FIELDS = TypeAdapter(JsonObject)
_NAMES = {"json": "canvasbus JSON", "excalidraw": "Excalidraw", "jsoncanvas": "JSON Canvas"}
_NODES_PER_TURN = 500
_ATTEMPTS = 5


def check_may_import(principal: Principal) -> None:
    principal.require("editor", "admin", to="import")
    check_may_commit(principal, None)


async def import_file(
    hub: Hub, doc: str, data: bytes, principal: Principal, action_id: str | None = None, label: str | None = None
) -> Imported:
    """Add a file's nodes as one commit, creating the document if need be."""
    check_may_import(principal)
    file_format, board = await aside(len(data), partial(read_board, data))
    label = f"Import from {_NAMES[file_format]}" if label is None else label
    check_label(label, hub.services.policy.people)
    fields = {name: _encode_fields(values, hub) for name, values in board.file_fields.items()}
    action_id, renamed = action_id or secrets.token_urlsafe(9), dict[str, str]()
    for attempts_left in reversed(range(_ATTEMPTS)):
        existing, is_resend = await _nodes_before(hub, doc, principal, action_id)
        fit = partial(fit_beside, board.nodes, (existing or {}).values())
        nodes, renamed = await aside(NODE_BYTES * (len(existing or ()) + len(board.nodes)), fit)
        if not is_resend:
            has_extras = existing is None or bool(board.assets or fields)
            await _check_ahead(hub, doc, principal, nodes, len(existing or ()), ask_host=has_extras)
            await _prepare_document(hub, doc, principal, board, fields)
        if not nodes:
            revision = (await hub.read(doc, principal)).document.revision
            break
        commands: list[Command] = [{"type": "create", "node": node} for node in nodes]  # type: ignore[typeddict-item]
        request: Import = {"type": "import", "actionId": action_id, "label": label, "commands": commands}
        try:
            revision = (await hub.commit(doc, request, principal))["revision"]
            break
        except InvalidError:
            # Everything else was checked ahead, so someone took one of the ids meanwhile.
            if not attempts_left:
                raise
    return {"revision": revision, "format": file_format, "nodeCount": len(board.nodes), "renamed": renamed}


def _encode_fields(fields: Json, hub: Hub) -> bytes:
    data, limit = orjson.dumps(check(_FIELDS, fields, "")), hub.services.settings.max_asset_bytes
    if len(data) > limit:
        raise TooLargeError(f"the file's fields beside its nodes are over the limit of {limit} bytes", limit=limit)
    return data


async def _nodes_before(
    hub: Hub, doc: str, principal: Principal, action_id: str
) -> tuple[Mapping[str, Node] | None, bool]:
    """None if there is no document. A resend gets the nodes that the first try met, so it makes the same plan."""
    try:
        room = await hub.read(doc, principal)
    except NotFoundError:
        return None, False
    if revision := room.document.receipts.find(receipt_key(principal.user, action_id)):
        with suppress(NotFoundError):
            return await nodes_at(hub, room, revision - 1), True
    return dict(room.document.nodes), bool(revision)


async def _check_ahead(
    hub: Hub, doc: str, principal: Principal, nodes: list[Node], present: int, *, ask_host: bool
) -> None:
    """Refuse what the commit would, before the document is created or an image is stored."""
    policy, hooks = hub.services.policy, hub.services.hooks
    if present + len(nodes) > policy.max_nodes:
        raise TooLargeError(f"a document holds at most {policy.max_nodes:,} nodes", limit=policy.max_nodes)
    for count, node in enumerate(nodes, 1):
        node["createdBy"] = principal.user
        try:
            policy.check_effects([{"type": "delete", "id": node["id"]}], {node["id"]: (None, node)}, policy.people)
        except CanvasbusError as error:
            field = (error.path or "").partition(".patch.")[2]
            raise type(error)(f"node {node['id']!r}: {field + ': ' if field else ''}{error.message}") from None
        if count % _NODES_PER_TURN == 0:
            await asyncio.sleep(0)
    if ask_host and hooks.authorizes:
        await hooks.authorize(principal, doc, {node["id"]: (None, node) for node in nodes})


async def _prepare_document(hub: Hub, doc: str, principal: Principal, board: Board, fields: dict[str, bytes]) -> None:
    """Images come before the commit, so that no client meets a node without its image."""
    check_assets_fit(board.assets, await hub.store.list_blobs(doc, ASSET), hub.services.settings)
    await hub.create(doc, principal)
    if board.assets:
        await store_assets(hub, doc, board.assets)
    for name, data in fields.items():
        async with exclusively(hub.store, f"assets:{doc}"):
            if earlier := await hub.store.get_blob(doc, FILE_FIELDS, name):
                data = _encode_fields(orjson.loads(data) | orjson.loads(earlier), hub)
            if data != earlier:
                await hub.store.put_blob(doc, FILE_FIELDS, name, data)
