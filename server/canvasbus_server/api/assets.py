"""A document's images, each named by a hash of its content."""

from collections.abc import Mapping

from starlette.responses import Response
from typing_extensions import TypedDict

from canvasbus.core.errors import InvalidError, NotFoundError, TooLargeError
from canvasbus.core.rights import check_may_commit
from canvasbus_server.api.bulk import exclusively
from canvasbus_server.api.openapi import raw_content
from canvasbus_server.api.routing import Api, Call
from canvasbus_server.formats.images import MEDIA_TYPES, asset_id, media_type
from canvasbus_server.hub.hub import Hub
from canvasbus_server.settings import Settings

api = Api()
ASSET = "asset"
_HEADERS = {
    # The browser asks again each time, so a revoked token stops working, and is told if its copy will do.
    "cache-control": "private, no-cache",
    "x-content-type-options": "nosniff",
    # An SVG that is opened as a page must not run script on this origin.
    "content-security-policy": "sandbox; default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'",
}


class StoredAsset(TypedDict):
    id: str


def check_assets_fit(images: Mapping[str, bytes], stored: Mapping[str, int], settings: Settings) -> None:
    sizes = {name: len(image) for name, image in images.items() if name not in stored}
    if (largest := max(sizes.values(), default=0)) > (limit := settings.max_asset_bytes):
        raise TooLargeError(f"an image of {largest} bytes is over the limit of {limit}", limit=limit)
    if sizes and sum(sizes.values()) + sum(stored.values()) > (limit := settings.max_document_asset_bytes):
        raise TooLargeError(f"the document's images would be over the limit of {limit} bytes", limit=limit)


async def store_assets(hub: Hub, doc: str, images: Mapping[str, bytes]) -> None:
    async with exclusively(hub.store, f"assets:{doc}"):
        stored = await hub.store.list_blobs(doc, ASSET)
        check_assets_fit(images, stored, hub.services.settings)
        for name in images.keys() - stored.keys():
            await hub.store.put_blob(doc, ASSET, name, images[name])


@api.route("POST", "/api/docs/{doc}/assets", requestBody=raw_content(*MEDIA_TYPES))
async def upload_asset(call: Call) -> StoredAsset:
    """Store an image, for a node to name in `payload.asset`. The same bytes always get the same id."""
    doc = call.doc
    check_may_commit(call.principal, None)
    image = await call.read_body(call.hub.services.settings.max_asset_bytes)
    if media_type(image) is None:
        raise InvalidError("the body is not a PNG, JPEG, GIF, WebP, AVIF, BMP, ICO or SVG image")
    name = asset_id(image)
    await store_assets(call.hub, doc, {name: image})
    return {"id": name}


@api.route("GET", "/api/docs/{doc}/assets/{id}", responses={"200": raw_content(*MEDIA_TYPES)})
async def read_asset(call: Call) -> Response:
    """The image."""
    image = await call.hub.store.get_blob(call.doc, ASSET, call.request.path_params["id"])
    if image is None:
        raise NotFoundError(f"document {call.doc!r} has no such image")
    headers = {**_HEADERS, "etag": f'"{asset_id(image)}"'}
    if call.request.headers.get("if-none-match") == headers["etag"]:
        return Response(None, 304, headers)
    return Response(image, 200, headers, media_type(image))


@api.route("DELETE", "/api/docs/{doc}/assets/{id}", responses={"204": {}})
async def delete_asset(call: Call) -> Response:
    """Remove an image for good, from past revisions too."""
    doc, name = call.doc, call.request.path_params["id"]
    call.principal.require("admin", to="delete an image")
    if not await call.hub.store.delete_blob(doc, ASSET, name):
        raise NotFoundError(f"document {doc!r} has no such image")
    call.hub.services.audit.record("delete-asset", doc, call.principal.user, asset=name)
    return Response(status_code=204)
