"""The commit feed, and the ways back: undo, redo and restore."""

from collections import deque
from contextlib import aclosing
from functools import partial
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, with_config
from starlette.responses import Response
from typing_extensions import TypedDict

from canvasbus.client.replies import Feed
from canvasbus.core.errors import InvalidError
from canvasbus.core.submissions import Action, CommitMessage, Restore, Reversal
from canvasbus.core.values import STRICT, Count
from canvasbus_server.api import versions
from canvasbus_server.api.bulk import aside, streamed_json
from canvasbus_server.api.past import TrimmedError, batches_between, entries_of, extent_of, nodes_at
from canvasbus_server.api.queries import DEFAULT_LIMIT, QUERY, Limit, Revision
from canvasbus_server.api.routing import Api, Call

api = Api(versions.api)
_MAX_PAGE_BYTES = 4 * 1024 * 1024


@with_config(QUERY)
class FeedQuery(TypedDict, total=False):
    after: Annotated[Revision, Field(description="Only later commits. If some are no longer kept, 404.")]
    before: Annotated[Revision, Field(description="Only earlier commits.")]
    order: Annotated[Literal["oldest", "newest"], Field(description="Which end comes first; `oldest` by default.")]
    limit: Limit
    commands: Annotated[bool, Field(description="If false, each commit has `commandCount` instead.")]


@with_config(STRICT)
class Step(Action):
    revision: NotRequired[Count]
    partial: NotRequired[bool]


@with_config(STRICT)
class RestoreRequest(Action):
    revision: NotRequired[Count]
    version: NotRequired[versions.VersionName]


@api.route("GET", "/api/docs/{doc}/commits", reply=Feed)
async def list_commits(call: Call, query: FeedQuery) -> Response:
    """A page of history. While `more` is true, ask again with the last revision as `after`, or as `before`."""
    doc, store, limit = call.doc, call.hub.store, query.get("limit", DEFAULT_LIMIT)
    oldest, head = await extent_of(store, doc)
    floor, ceiling = query.get("after", oldest - 1), min(head.revision, query.get("before", head.revision + 1) - 1)
    if floor < oldest - 1:
        raise TrimmedError(floor, oldest)
    is_backwards = query.get("order") == "newest"
    after, last = (max(floor, ceiling - limit), ceiling) if is_backwards else (floor, min(ceiling, floor + limit))
    parts: deque[tuple[list[Any], int]] = deque()
    size = 0
    async with aclosing(batches_between(store, doc, head.history, after, last)) as batches:
        async for batch in batches:
            entries = await aside(len(batch.data), partial(entries_of, batch, after, last))
            if not query.get("commands", True):
                parts.append(([_summary(commit) for commit, _, _ in entries], 0))
                continue
            parts.append(([commit for commit, _, _ in entries], len(batch.data)))
            size += len(batch.data)
            if size > _MAX_PAGE_BYTES and not is_backwards:
                break
            while size - parts[0][1] > _MAX_PAGE_BYTES:
                size -= parts.popleft()[1]
    commits = [commit for part, _ in parts for commit in part][:: -1 if is_backwards else 1]
    facts = {"revision": head.revision, "oldest": oldest, "more": len(commits) < ceiling - floor}
    return streamed_json({"commits": commits, **facts, "history": head.history})


def _summary(commit: CommitMessage) -> dict[str, object]:
    return {key: value for key, value in commit.items() if key != "commands"} | {
        "commandCount": len(commit["commands"])
    }


@api.route("POST", "/api/docs/{doc}/undo")
async def undo(call: Call, body: Step) -> CommitMessage:
    """Reverse the caller's latest commit, or the one at `revision`: their own or an agent's."""
    return await call.hub.commit(call.doc, Reversal(type="undo", **body), call.principal)


@api.route("POST", "/api/docs/{doc}/redo")
async def redo(call: Call, body: Step) -> CommitMessage:
    """Reverse the caller's latest undo."""
    return await call.hub.commit(call.doc, Reversal(type="redo", **body), call.principal)


@api.route("POST", "/api/docs/{doc}/restore")
async def restore(call: Call, body: RestoreRequest) -> CommitMessage:
    """Make the document what it was at `revision` or in `version`, as a new commit that can be undone."""
    doc, hub = call.doc, call.hub
    call.principal.require("editor", "admin", to="restore")
    if ("revision" in body) == ("version" in body):
        raise InvalidError("give either `revision` or `version`")
    if "version" in body:
        source, (_, nodes) = (
            f"version {body['version']!r}",
            await versions.load_version(hub.store, doc, body["version"]),
        )
    else:
        source, nodes = (
            f"revision {body['revision']}",
            await nodes_at(hub, await hub.read(doc, call.principal), body["revision"]),
        )
    label = body.get("label", f"Restore {source}")
    request = Restore(type="restore", actionId=body["actionId"], label=label, source=source, nodes=nodes)
    if "sentAt" in body:
        request["sentAt"] = body["sentAt"]
    return await hub.commit(doc, request, call.principal)
