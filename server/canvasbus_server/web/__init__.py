"""The canvas page: one HTML file, its modules, and the JavaScript client that they import."""

import base64
import hashlib
import json
import mimetypes
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

_HERE = Path(__file__).parent
_CHECKOUT_CLIENT = _HERE.parents[2] / "client_sdk" / "js" / "src"
# A wheel carries the client here. An editable install reads it from the checkout.
_FOLDERS = {"page": _HERE / "page", "client": _HERE / "client" if (_HERE / "client").is_dir() else _CHECKOUT_CLIENT}

_IMPORT_MAP = json.dumps({"imports": {"canvasbus": "../web/client/index.js"}})
_POLICY = (
    "default-src 'none'",
    f"script-src 'self' 'sha256-{base64.b64encode(hashlib.sha256(_IMPORT_MAP.encode()).digest()).decode()}'",
    "style-src 'self'",
    "img-src data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
)
# Every load revalidates, so that an upgrade never mixes old modules with new ones.
_HEADERS = {"cache-control": "no-cache", "x-content-type-options": "nosniff", "referrer-policy": "same-origin"}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


@cache
def _html() -> str:
    preloads = "\n    ".join(
        f'<link rel="modulepreload" href="../web/{name}/{module.relative_to(folder).as_posix()}" />'
        for name, folder in _FOLDERS.items()
        for module in sorted(folder.rglob("*.js"))
    )
    return Template((_HERE / "index.html").read_text("utf-8")).substitute(import_map=_IMPORT_MAP, preloads=preloads)


async def _page(request: Request) -> Response:
    """The same for every document and visitor. It holds no data, so it needs no login."""
    ancestors = " ".join(("frame-ancestors 'self'", *request.app.hub.services.settings.allowed_origins))
    return HTMLResponse(_html(), headers={**_HEADERS, "content-security-policy": "; ".join((*_POLICY, ancestors))})


def web_routes() -> list[BaseRoute]:
    # Windows may have .js registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    files = [Mount(f"/web/{name}", _Files(directory=folder)) for name, folder in _FOLDERS.items()]
    return [Route("/d/{doc}", _page), *files]
