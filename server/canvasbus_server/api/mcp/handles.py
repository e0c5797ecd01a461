"""Signed handles. They carry what the server showed a model from one call to the next, on any node."""

import base64
import hashlib
import hmac
from typing import Any, NamedTuple

import msgpack
import orjson

from canvasbus.core.errors import InvalidError
from canvasbus.core.log import Position

_FORMAT_VERSION = 1
_MAC_BYTES = 12


class Handle(NamedTuple):
    doc: str
    position: Position
    #: For a view, the request that it answered. For an undo, the revision to reverse.
    subject: Any

    def action_id(self, action: object) -> str:
        """The same for the same call, so that a client's retry cannot commit twice."""
        call = orjson.dumps([*self.position, self.subject, action], option=orjson.OPT_SORT_KEYS)
        return f"mcp-{hashlib.blake2b(call, digest_size=16).hexdigest()}"


class Signer:
    """A handle is good for one user and one purpose, which is also the name of the argument that takes it."""

    def __init__(self, secret: str, user: str) -> None:
        self._secret, self._user = secret.encode(), user

    def sign(self, purpose: str, handle: Handle) -> str:
        body = msgpack.packb(handle)
        return base64.urlsafe_b64encode(self._mac(purpose, body) + body).decode().rstrip("=")

    def verify(self, purpose: str, text: str) -> Handle:
        try:
            signed = base64.urlsafe_b64decode(text + "==")
        except ValueError:
            signed = b""
        mac, body = signed[:_MAC_BYTES], signed[_MAC_BYTES:]
        if not hmac.compare_digest(mac, self._mac(purpose, body)):
            raise InvalidError("is not one that this server gave you; copy it exactly", path=purpose)
        doc, position, subject = msgpack.unpackb(body)
        return Handle(doc, Position(*position), subject)

    def _mac(self, purpose: str, body: bytes) -> bytes:
        # No token's signed text starts like this, so the secret can serve both.
        signed = msgpack.packb(["mcp", _FORMAT_VERSION, purpose, self._user, body])
        return hmac.digest(self._secret, signed, "sha256")[:_MAC_BYTES]
