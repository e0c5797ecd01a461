"""A small board with something to hide, and the calls that these tests make on it."""

import secrets

from canvasbus import Principal, box
from tests.support.clients import create, http

HIDDEN = "hidden-value-51c2"
AREA = box(0, 0, 100, 100)
BEN = Principal("ben-the-person", "editor", ("*",))


async def edit(server, *commands):
    """As a person other than the caller."""
    return await server.hub.submit("board", {"actionId": secrets.token_hex(8), "commands": list(commands)}, BEN)


async def with_board(server):
    """At revision 1, `a`, `b` and `locked` are in AREA, and `far` is not."""
    await server.hub.create("board")
    await edit(
        server,
        create("a", 10, 10, payload={"label": "Alpha plan", "privateUrl": HIDDEN}),
        create("b", 30, 10, payload={"label": "Beta plan"}),
        create("locked", 50, 10, protected=True),
        create("far", 5000, 5000, payload={"label": "Far away"}),
    )
    return server


async def document_of(server):
    return (await server.hub.read("board")).document


async def post(server, path, body, user="ana", role="editor", **claims):
    async with http(server.url, user, role, **claims) as client:
        return await client.post(path, json=body)


async def ask(server, user="ana", role="editor", claims=None, **fields):
    body = {"documentId": "board", "expectedRevision": 1, "prompt": "Tidy up", **fields}
    return await post(server, "/api/canvas-agent/plan", body, user, role, **(claims or {}))


async def reply(server, content, role="agent", claims=None, **fields):
    body = {"actionId": "r1", "expectedRevision": 1, "content": content, **fields}
    return await post(server, "/api/docs/board/replies", body, "ana", role, **(claims or {}))


def refusal(response):
    return response.status_code, response.json().get("code")
