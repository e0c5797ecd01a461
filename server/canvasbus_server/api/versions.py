"""Named versions: copies of a document's nodes that outlive its log."""

import time
import zlib
from typing import Annotated, NotRequired

import orjson
from pydantic import Field, with_config
from starlette.responses import Response
from typing_extensions import TypedDict

from canvasbus.client.replies import Version
from canvasbus.core.document import FORMAT_VERSION
from canvasbus.core.errors import ForbiddenError, InvalidError, NotFoundError, StorageError, TooLargeError
from canvasbus.core.nodes import Node
from canvasbus.core.rights import check_may_commit
from canvasbus.core.values import STRICT, Count
from canvasbus_server.api.bulk import NODE_BYTES, aside, exclusively, streamed_json
from canvasbus_server.api.past import extent_of, nodes_at
from canvasbus_server.api.routing import Api, Call
from canvasbus_server.store.contract import Store

api = Api()
#: A blob's name is the version's description as JSON, so one write saves both and one listing reads them all.
VERSION = "version"
# A name is part of a URL, where dots alone mean a folder and a line break ends the match.
VersionName = Annotated[str, Field(max_length=120, pattern=r"^[^\x00-\x1f]*[^\x00-\x1f./ ][^\x00-\x1f]*$")]
_PACKING = 8  # About how much smaller nodes are once compressed.


class VersionState(Version):
    nodes: list[Node]


class Versions(TypedDict):
    versions: list[Version]


@with_config(STRICT)
class NewVersion(TypedDict):
    name: VersionName
    revision: NotRequired[Count]


@api.route("POST", "/api/docs/{doc}/versions")
async def save_version(call: Call, body: NewVersion) -> Version:
    """Name the document as it is now, or as it was at `revision`. A name is never reused for another revision."""
    doc, hub, name = call.doc, call.hub, body["name"]
    call.principal.require("editor", "admin", to="name a version")
    check_may_commit(call.principal, None)
    room = await hub.read(doc, call.principal)
    revision = body.get("revision", room.document.revision)
    nodes = await nodes_at(hub, room, revision)
    data = await aside(NODE_BYTES * len(nodes), lambda: _pack(nodes))
    async with exclusively(hub.store, f"versions:{doc}"):
        versions = await _stored(hub.store, doc)
        if name in versions:
            if (earlier := versions[name][0])["revision"] == revision:
                return earlier
            raise InvalidError(f"already names revision {earlier['revision']}; delete that first", path="name")
        if len(versions) >= (limit := hub.services.settings.max_versions):
            raise TooLargeError(f"a document has at most {limit} named versions; delete one first", limit=limit)
        version = Version(name=name, revision=revision, author=call.principal.user, time=time.time_ns() // 1_000_000)
        await hub.store.put_blob(doc, VERSION, orjson.dumps(version).decode(), data)
    hub.services.audit.record("save-version", doc, call.principal.user, revision=revision)
    return version


@api.route("GET", "/api/docs/{doc}/versions")
async def list_versions(call: Call) -> Versions:
    """Every named version, the latest revision first."""
    versions = [version for version, _ in (await _stored(call.hub.store, call.doc)).values()]
    if not versions:
        await extent_of(call.hub.store, call.doc)  # Raises if there is no such document.
    return {"versions": sorted(versions, key=lambda version: (version["revision"], version["time"]), reverse=True)}


@api.route("GET", "/api/docs/{doc}/versions/{name:path}", reply=VersionState)
async def read_version(call: Call) -> Response:
    """A named version with its nodes."""
    version, nodes = await load_version(call.hub.store, call.doc, call.request.path_params["name"])
    return streamed_json({**version, "nodes": list(nodes.values())})


@api.route("DELETE", "/api/docs/{doc}/versions/{name:path}", responses={"204": {}})
async def delete_version(call: Call) -> Response:
    """Remove a named version. Its author or an admin may."""
    doc, principal = call.doc, call.principal
    principal.require("editor", "admin", to="delete a version")
    version, blob = await _find(call.hub.store, doc, call.request.path_params["name"])
    if principal.role != "admin" and version["author"] != principal.user:
        raise ForbiddenError(f"only {version['author']!r} or an admin may delete this version")
    await call.hub.store.delete_blob(doc, VERSION, blob)
    call.hub.services.audit.record("delete-version", doc, principal.user, revision=version["revision"])
    return Response(status_code=204)


async def load_version(store: Store, doc: str, name: str) -> tuple[Version, dict[str, Node]]:
    version, blob = await _find(store, doc, name)
    if (data := await store.get_blob(doc, VERSION, blob)) is None:
        raise _no_such_version(doc, name)
    return version, await aside(_PACKING * len(data), lambda: _unpack(data))


async def _stored(store: Store, doc: str) -> dict[str, tuple[Version, str]]:
    """By name, each version and its blob's name."""
    described = ((orjson.loads(blob), blob) for blob in await store.list_blobs(doc, VERSION))
    return {version["name"]: (version, blob) for version, blob in described}


async def _find(store: Store, doc: str, name: str) -> tuple[Version, str]:
    if (found := (await _stored(store, doc)).get(name)) is None:
        raise _no_such_version(doc, name)
    return found


def _no_such_version(doc: str, name: str) -> NotFoundError:
    return NotFoundError(f"document {doc!r} has no version named {name[:120]!r}")


def _pack(nodes: dict[str, Node]) -> bytes:
    return zlib.compress(b"\n".join(orjson.dumps(item) for item in (FORMAT_VERSION, *nodes.values())), 1)


def _unpack(data: bytes) -> dict[str, Node]:
    stored_format, *lines = zlib.decompress(data).split(b"\n")
    if int(stored_format) != FORMAT_VERSION:
        raise StorageError(f"the version is stored in format {int(stored_format)}; upgrade canvasbus to open it")
    return {node["id"]: node for node in map(orjson.loads, lines)}
