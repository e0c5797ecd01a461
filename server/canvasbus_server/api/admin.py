"""What concerns the whole server: revoking users, and backups."""

from pydantic import with_config
from starlette.responses import Response
from typing_extensions import TypedDict

from canvasbus.core.errors import ForbiddenError
from canvasbus.core.values import STRICT, Name
from canvasbus_server.api import backups
from canvasbus_server.api.routing import Api, Call

api = Api(backups.api)


@with_config(STRICT)
class Revocation(TypedDict):
    user: Name


@api.route("POST", "/api/revocations", responses={"204": {}})
async def revoke_user(call: Call, body: Revocation) -> Response:
    """Refuse every token that this user holds now, and close their sockets on every node. Later tokens work."""
    call.principal.require("admin", to="revoke a user")
    if "*" not in call.principal.docs:
        raise ForbiddenError("a revocation reaches every document, so the token must cover `*`")
    await call.hub.revoke(body["user"])
    call.hub.services.audit.record("revoke", None, call.principal.user, revoked=body["user"])
    return Response(status_code=204)
