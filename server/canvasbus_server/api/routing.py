"""Operations declared once, as typed functions, for both the router and the OpenAPI document."""

import json
import math
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

import orjson
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from canvasbus.core.errors import CanvasbusError, InvalidError, NotFoundError, RateLimitedError, TooLargeError
from canvasbus.core.rate import RateLimit
from canvasbus.core.rights import Principal
from canvasbus.core.values import MAX_DEPTH, validate
from canvasbus_server.hub.hub import Hub

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])
_MAX_TRACKED_USERS = 100_000


@dataclass(frozen=True, slots=True)
class Call:
    """An authenticated request."""

    hub: Hub
    request: Request
    principal: Principal

    @property
    def doc(self) -> str:
        """The document in the path, once the caller's token is known to cover it."""
        doc: str = self.request.path_params["doc"]
        self.hub.check_access(doc, self.principal)
        return doc

    async def read_body(self, limit: int) -> bytes:
        too_large = TooLargeError(f"the body is over the limit of {limit} bytes", limit=limit)
        if int(self.request.headers.get("content-length", 0)) > limit:
            raise too_large
        body = bytearray()
        async for chunk in self.request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
        return bytes(body)


@dataclass(frozen=True)
class Operation:
    """The handler takes a Call and, if it names them, a validated `body` and `query`.

    It returns a Response, or a value to send as JSON. Its docstring is its description.
    """

    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    #: Merged over the generated OpenAPI operation, for what the annotations cannot say.
    openapi: dict[str, Any]
    #: None takes the limit from the settings.
    max_body_bytes: int | None

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    @cached_property
    def inputs(self) -> dict[str, TypeAdapter[Any]]:
        return {name: TypeAdapter(self.hints[name]) for name in ("body", "query") if name in self.hints}

    async def run(self, call: Call) -> Response:
        arguments = {}
        if "query" in self.inputs:
            arguments["query"] = validate(self.inputs["query"], dict(call.request.query_params))
        if "body" in self.inputs:
            body = await call.read_body(self.max_body_bytes or call.hub.services.settings.max_body_bytes)
            arguments["body"] = validate(self.inputs["body"], _parse_json(body or b"{}"))
        result = await self.handler(call, **arguments)
        return result if isinstance(result, Response) else json_response(result)


class Api(list[Operation]):
    def route(
        self, method: str, path: str, *, max_body_bytes: int | None = None, **openapi: Any
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Operation(method, path, handler, openapi, max_body_bytes))
            return handler

        return register


class Gatekeeper:
    """What every HTTP request passes: origin, identity and rate."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._rates: dict[str, RateLimit] = {}

    async def admit(self, request: Request) -> Call:
        services = self._hub.services
        services.auth.check_origin(request)
        await self._hub.start()
        try:
            principal = await services.auth.identify(request)
        except CanvasbusError as error:
            services.record_refusal(None, None, error)
            raise
        if principal.user not in self._rates:
            if len(self._rates) >= _MAX_TRACKED_USERS:
                self._rates.clear()
            self._rates[principal.user] = RateLimit(services.settings.requests_per_second)
        rate = self._rates[principal.user]
        if wait := rate.take():
            raise RateLimitedError(f"over the limit of {rate.per_second:g} requests a second", retryAfter=wait)
        return Call(self._hub, request, principal)

    def routes(self, operations: Iterable[Operation]) -> list[Route]:
        by_path: dict[str, dict[str, Operation]] = {}
        for operation in operations:
            by_path.setdefault(operation.path, {})[operation.method] = operation
        return [Route(path, self._endpoint(methods), methods=list(methods)) for path, methods in by_path.items()]

    def _endpoint(self, methods: dict[str, Operation]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            call = None
            try:
                call = await self.admit(request)
                return await methods["GET" if request.method == "HEAD" else request.method].run(call)
            except ClientDisconnect:
                return error_response(InvalidError("the body was cut short"))
            except CanvasbusError as error:
                if call is not None:
                    self._hub.services.record_refusal(request.path_params.get("doc"), call.principal, error)
                return error_response(error)

        return endpoint


def json_response(value: object, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, {"cache-control": "no-store"}, "application/json")


def error_response(error: CanvasbusError) -> Response:
    response = json_response(error.to_wire(), error.status)
    if isinstance(error, RateLimitedError):
        response.headers["retry-after"] = str(math.ceil(error.retry_after))
    elif error.status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response


async def answer_unrouted(request: Request, error: Exception) -> Response:
    """Starlette's own 404 and 405, in the form of every other error."""
    assert isinstance(error, HTTPException)
    refusal = NotFoundError("there is no such route") if error.status_code == 404 else InvalidError(error.detail)
    response = json_response(refusal.to_wire(), error.status_code)
    response.headers.update(error.headers or {})
    return response


def _parse_json(body: bytes) -> object:
    # This parser lets NaN, 2^70 and lone surrogates through, so validation can name their field.
    try:
        return json.loads(body)
    except RecursionError:
        raise InvalidError(f"the body is nested deeper than the limit of {MAX_DEPTH} levels") from None
    except ValueError as error:
        raise InvalidError(f"the body is not JSON: {error}") from None
