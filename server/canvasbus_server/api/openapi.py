"""The OpenAPI document, made from the annotations and docstrings of the operations."""

import inspect
import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any, NotRequired

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from typing_extensions import TypedDict

from canvasbus.core.errors import Change
from canvasbus_server.api.routing import Operation, json_response
from canvasbus_server.hub.hub import DOC_ID

_Json = dict[str, Any]
_SCHEMAS = "#/components/schemas/"
_PATH_PARAMETER = re.compile(r"\{(\w+)(?::\w+)?\}")
_DOC = {"type": "string", "pattern": f"^{DOC_ID.pattern}$", "examples": ["board"]}


class Error(TypedDict):
    """A refusal. `code` is stable, and `message` is for people."""

    code: str
    message: str
    path: NotRequired[str]
    revision: NotRequired[int]
    changes: NotRequired[list[Change]]
    limit: NotRequired[int]
    retryAfter: NotRequired[float]


def raw_content(*media_types: str) -> _Json:
    """A request or a response whose body is a file."""
    return {"content": {name: {"schema": {"type": "string", "format": "binary"}} for name in media_types}}


def openapi_routes(operations: Sequence[Operation]) -> list[BaseRoute]:
    document = cache(lambda: describe(operations))

    async def serve(request: Request) -> Response:
        return json_response({**document(), "servers": [{"url": request.scope.get("root_path") or "/"}]})

    return [Route("/openapi.json", serve)]


def describe(operations: Sequence[Operation]) -> _Json:
    mode: JsonSchemaMode = "validation"
    adapters: dict[tuple[int, str], TypeAdapter[Any]] = {(-1, "error"): TypeAdapter(Error)}
    for at, operation in enumerate(operations):
        adapters |= {(at, name): adapter for name, adapter in operation.inputs.items()}
        if (reply := operation.openapi.get("reply", operation.hints["return"])) is not Response:
            adapters[at, "reply"] = TypeAdapter(reply)
    schemas, definitions = TypeAdapter.json_schemas(
        [(key, mode, adapter) for key, adapter in adapters.items()], ref_template=_SCHEMAS + "{model}"
    )
    paths: _Json = {}
    for at, operation in enumerate(operations):
        own = {name: schema for ((index, name), _), schema in schemas.items() if index in (at, -1)}
        path = _PATH_PARAMETER.sub(r"{\1}", operation.path)
        paths.setdefault(path, {})[operation.method.lower()] = _describe(operation, own, definitions["$defs"])
    return {
        "openapi": "3.1.0",
        "info": {"title": "canvasbus", "version": version("canvasbus")},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
        },
    }


def _describe(operation: Operation, schemas: _Json, definitions: _Json) -> _Json:
    """Of an operation's own `openapi`, `reply` is the type that a handler's Response holds as JSON."""
    extras = {key: value for key, value in operation.openapi.items() if key != "reply"}
    name = operation.handler.__name__
    described: _Json = {
        "operationId": name,
        "summary": name.replace("_", " ").capitalize(),
        "description": inspect.getdoc(operation.handler) or "",
        "parameters": [
            {"name": part, "in": "path", "required": True, "schema": _DOC if part == "doc" else {"type": "string"}}
            for part in _PATH_PARAMETER.findall(operation.path)
        ],
    }
    if "query" in schemas:
        query = definitions[schemas["query"]["$ref"].removeprefix(_SCHEMAS)]
        described["parameters"] += [
            {"name": field, "in": "query", "required": field in query.get("required", ()), "schema": schema}
            for field, schema in query["properties"].items()
        ]
    if "body" in schemas:
        described["requestBody"] = {"required": True, **_as_json(schemas["body"])}
    success = {"description": "Done", **(_as_json(schemas["reply"]) if "reply" in schemas else {})}
    responses = {status: success | response for status, response in extras.pop("responses", {"200": {}}).items()}
    responses = {**({"200": success} if "reply" in schemas else {}), **responses}
    responses["default"] = {"description": "A refusal", **_as_json(schemas["error"])}
    return {**described, "responses": responses, **extras}


def _as_json(schema: _Json) -> _Json:
    return {"content": {"application/json": {"schema": schema}}}
