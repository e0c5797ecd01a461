"""A host's canvas: its login, its rules and its reaction to commits. Both host apps mount this."""

import secrets
from collections import deque
from collections.abc import Sequence

from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response

from canvasbus import Commit, Node, Policy, Principal, box
from canvasbus_server import NodeChange, Settings, create_app

BOARD = "planning"
# These stand in for the host's own users and sessions.
MEMBERS = {
    "manager": Principal("manager", "editor", (BOARD,), claims={"may_approve": True}),
    "member": Principal("member", "editor", (BOARD,)),
    "guest": Principal("guest", "viewer", (BOARD,)),
}
sessions: dict[str, Principal] = {}
activity: deque[str] = deque(maxlen=100)


def log_in(user: str) -> Response:
    """A real host checks a password here."""
    if user not in MEMBERS:
        return Response(f"Log in as one of: {', '.join(MEMBERS)}", 404, media_type="text/plain")
    sessions[session := secrets.token_urlsafe()] = MEMBERS[user]
    response = RedirectResponse(f"/canvas/d/{BOARD}", 303)
    response.set_cookie("session", session, httponly=True, samesite="lax")
    return response


async def authenticate(connection: HTTPConnection, token: str | None) -> Principal | None:
    """None leaves the decision to canvasbus's own tokens, which bots can go on using."""
    return sessions.get(connection.cookies.get("session", ""))


async def authorize(principal: Principal, doc: str, changes: Sequence[NodeChange]) -> bool:
    """Only a manager may approve a card, or touch one that is approved."""
    nodes = (node for change in changes for node in (change.before, change.after) if node)
    return bool(principal.claims.get("may_approve")) or not any(node["payload"].get("approved") for node in nodes)


def validate_node(node: Node) -> str | None:
    return "a label has at most 280 characters" if len(str(node["payload"].get("label", ""))) > 280 else None


async def after_commit(doc: str, commit: Commit) -> None:
    activity.append(f"{commit.author} made revision {commit.revision} of {doc}")


canvas = create_app(
    Settings(),
    policy=Policy(validate_node=validate_node),
    authenticate=authenticate,
    authorize=authorize,
    after_commit=after_commit,
)


async def add_ticket(title: str, author: Principal) -> Commit:
    """Host code commits in process, with the same checks as any client."""
    node_id, count = secrets.token_urlsafe(9), len((await canvas.hub.read(BOARD)).document.nodes)
    node = {"id": node_id, "kind": "card", "bounds": box(0, 140 * count, 240, 120), "payload": {"label": title}}
    commands = [{"type": "create", "node": node}]
    return await canvas.hub.submit(BOARD, {"actionId": node_id, "label": "New ticket", "commands": commands}, author)
