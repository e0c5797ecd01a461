"""Who is calling: the host's login or a token, the page that the call came from, and revocation."""

import time
from functools import lru_cache
from typing import Annotated, Any, NotRequired

import anyio.to_thread
import jwt
from pydantic import Field, TypeAdapter
from starlette.requests import HTTPConnection
from typing_extensions import TypedDict

from canvasbus.core.errors import CanvasbusError, ForbiddenError, InvalidError, UnauthenticatedError
from canvasbus.core.rights import Principal, Role
from canvasbus.core.values import Name, Number, validate
from canvasbus_server.hooks import Hooks
from canvasbus_server.revocations import Revocations
from canvasbus_server.settings import Settings
from canvasbus_server.tokens import load_secret

_PUBLIC_KEY_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "ES256", "ES384", "ES512", "EdDSA"]


class _Claims(TypedDict):
    sub: Name
    role: Role
    docs: list[Name]
    exp: Annotated[Number, Field(lt=1e15)]
    iat: NotRequired[Number]
    name: NotRequired[Name]
    ownNodesOnly: NotRequired[bool]
    proposeOnly: NotRequired[bool]


_CLAIMS = TypeAdapter(_Claims)


class Authenticator:
    def __init__(self, settings: Settings, hooks: Hooks, revocations: Revocations) -> None:
        self._settings, self._hooks, self._revocations = settings, hooks, revocations
        self._secret = load_secret(settings)
        self._public_keys = jwt.PyJWKClient(settings.jwks_url, timeout=5) if settings.jwks_url else None
        # An HTTP client sends the same token again and again. Expiry is checked on every use.
        self._verify_own = lru_cache(4096)(lambda token: self._decode(token, self._secret, ["HS256"]))

    def check_origin(self, connection: HTTPConnection) -> None:
        """Browsers attach cookies to calls that any site makes, so only trusted pages may call."""
        origin = connection.headers.get("origin")
        if origin is None or origin in self._settings.allowed_origins or "*" in self._settings.allowed_origins:
            return
        if origin.partition("://")[2] != connection.headers.get("host"):
            raise ForbiddenError("this page's origin is not in CANVASBUS_ALLOWED_ORIGINS")

    async def identify(self, connection: HTTPConnection, token: str | None = None) -> Principal:
        """`token` is the one from a socket's message; otherwise the Authorization header is read."""
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        token = token or (bearer.strip() if scheme.lower() == "bearer" else None)
        principal = await self._hooks.authenticate(connection, token) or await self._verify(token)
        self.check_still_valid(principal, time.time())
        return principal

    def check_still_valid(self, principal: Principal, now: float) -> None:
        if principal.expires_at <= now:
            raise UnauthenticatedError("the token has expired", expired=True)
        if self._revocations.covers(principal):
            raise UnauthenticatedError("this user's access was revoked")

    async def _verify(self, token: str | None) -> Principal:
        if not token:
            raise UnauthenticatedError("a token is needed; `canvasbus token` prints one")
        try:
            if self._public_keys is None or jwt.get_unverified_header(token).get("alg") == "HS256":
                return self._verify_own(token)
            key = await anyio.to_thread.run_sync(self._public_keys.get_signing_key_from_jwt, token)
            return self._decode(token, key, _PUBLIC_KEY_ALGORITHMS)
        except jwt.ExpiredSignatureError:
            raise UnauthenticatedError("the token has expired", expired=True) from None
        except jwt.PyJWKClientConnectionError:
            raise CanvasbusError("the host's public keys could not be fetched") from None
        except jwt.MissingRequiredClaimError as error:
            raise UnauthenticatedError(f"the token has no {error.claim} claim") from None
        except jwt.InvalidSignatureError:
            raise UnauthenticatedError("the token was not signed with this server's secret or keys") from None
        except (jwt.PyJWTError, RecursionError) as error:
            raise UnauthenticatedError(f"the token is not valid ({type(error).__name__})") from None
        except InvalidError as error:
            raise UnauthenticatedError(f"the token has a bad claim: {error}") from None

    def _decode(self, token: str, key: Any, algorithms: list[str]) -> Principal:
        issuer, audience = self._settings.jwt_issuer, self._settings.jwt_audience
        # `iat` only dates a token against revocations, so an issuer's clock may run a little ahead.
        options: Any = {"require": ["exp", "sub"], "verify_iat": False}
        raw = jwt.decode(token, key, algorithms, options, audience=audience, issuer=issuer)
        claims = validate(_CLAIMS, raw)
        return Principal(
            claims["sub"],
            claims["role"],
            tuple(claims["docs"]),
            name=claims.get("name"),
            own_nodes_only=claims.get("ownNodesOnly", False),
            propose_only=claims.get("proposeOnly", False),
            issued_at=claims.get("iat", 0.0),
            expires_at=claims["exp"],
            claims=raw,
        )
