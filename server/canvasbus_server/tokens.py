"""The server's own secret, and the tokens that it signs."""

import os
import secrets
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress

import jwt

from canvasbus.core.rights import Role
from canvasbus_server.settings import Settings

DEFAULT_LIFETIME = 12 * 3600


def load_secret(settings: Settings) -> str:
    """The configured secret, or the one in the data folder, which is made on first use."""
    if settings.secret is not None:
        return settings.secret.get_secret_value()
    path = settings.data / "secret"
    if not path.exists():
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A link appears whole or not at all, so processes that start together agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=settings.data) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def issue_token(
    settings: Settings,
    user: str,
    role: Role = "editor",
    docs: Iterable[str] = (),
    *,
    name: str | None = None,
    seconds: float = DEFAULT_LIFETIME,
    own_nodes_only: bool = False,
    propose_only: bool = False,
) -> str:
    """A token for these document ids or glob patterns."""
    now = time.time()
    claims = {
        "sub": user,
        "role": role,
        "docs": [docs] if isinstance(docs, str) else list(docs),
        "iat": now,
        "exp": now + seconds,
        "name": name,
        "ownNodesOnly": own_nodes_only,
        "proposeOnly": propose_only,
        "iss": settings.jwt_issuer,
        "aud": settings.jwt_audience,
    }
    present = {key: value for key, value in claims.items() if value is not None and value is not False}
    return jwt.encode(present, load_secret(settings), "HS256")
