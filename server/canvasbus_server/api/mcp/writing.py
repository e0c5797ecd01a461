"""The tools that take a plan, and undo. A docstring here is what the model reads."""

import secrets
from typing import Any, NotRequired, cast

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from canvasbus.agent.replies import read_plan
from canvasbus.core.commands import Effects
from canvasbus.core.conflicts import history_reset_conflict
from canvasbus.core.errors import PolicyError
from canvasbus.core.submissions import Reversal, Submission
from canvasbus.core.values import STRICT
from canvasbus_server.api.agents import as_agent, context_of, was_reset_since
from canvasbus_server.api.mcp.handles import Handle, Signer
from canvasbus_server.api.mcp.reading import View
from canvasbus_server.api.routing import Call
from canvasbus_server.hub.room import Room

_REPEATED = "This very call was made before, and nothing changed now. To do it again, start from read_context."


@with_config(ConfigDict(extra="allow", strict=True))
class PlanArguments(TypedDict):
    """The other arguments are the plan, which the reply parser judges."""

    view: str


@with_config(STRICT)
class UndoArguments(TypedDict):
    undo: str
    partial: NotRequired[bool]


async def dry_run_plan(call: Call, signer: Signer, arguments: PlanArguments) -> dict[str, Any]:
    """Put a plan through every check of apply_plan, and list what it would do. Nothing changes."""
    _, room, submission = await _bind(call, signer, arguments)
    submission["actionId"] = secrets.token_hex(16)
    return _summary(await room.dry_run(submission, *as_agent(call.principal)))


async def apply_plan(call: Call, signer: Signer, arguments: PlanArguments) -> dict[str, Any]:
    """Apply a plan to the nodes that `view`, from read_context, showed you. If they have changed since, by your own
    hand too, nothing is applied: read again and plan again. Repeating a call never applies it twice.
    """
    view, room, submission = await _bind(call, signer, arguments)
    result = await _commit(call, room, submission)
    undo = Handle(view.doc, room.document.position, result["revision"])
    return {**result, "undo": signer.sign("undo", undo)}


async def undo_plan(call: Call, signer: Signer, arguments: UndoArguments) -> dict[str, Any]:
    """Reverse a plan, given the `undo` that apply_plan returned. It is refused if someone has since changed the same
    fields; `partial` then reverses the rest and leaves their work alone.
    """
    handle, partial = signer.verify("undo", arguments["undo"]), arguments.get("partial", False)
    request = Reversal(type="undo", actionId=handle.action_id(partial), revision=handle.subject, partial=partial)
    return await _commit(call, await _room_of(call, handle), request)


async def _room_of(call: Call, handle: Handle) -> Room:
    room = await call.hub.read(handle.doc, call.principal)
    if await was_reset_since(handle.position, room):
        raise history_reset_conflict(room.document.revision)
    return room


async def _bind(call: Call, signer: Signer, arguments: PlanArguments) -> tuple[Handle, Room, Submission]:
    """The revision and the scope come from the handle alone."""
    handle = signer.verify("view", arguments["view"])
    reply = {name: value for name, value in arguments.items() if name != "view"}
    plan, view = read_plan(reply, policy=call.hub.services.policy).to_wire(), View(*handle.subject)
    bound = {"actionId": handle.action_id(plan), "expectedRevision": handle.position.revision}
    submission = cast(Submission, plan | bound | ({"scope": view.scope} if view.scope else {}))
    room = await _room_of(call, handle)
    await _check_targets_were_shown(call, room, view, submission)
    return handle, room, submission


async def _check_targets_were_shown(call: Call, room: Room, view: View, submission: Submission) -> None:
    """Or else a fresh view of one corner would let a model overwrite another, which it remembers from long ago."""
    shown = {node["id"] for node in (await context_of(room, view.request)).nodes}
    for index, command in enumerate(submission["commands"]):
        if command["type"] != "create" and command["id"] not in shown and command["id"] in room.document.nodes:
            # Unless the plan is stale or a resend, `shown` is what the view showed.
            if await room.dry_run(submission, *as_agent(call.principal)):
                message = "is a node that this view did not show; read it with read_context first"
                raise PolicyError(message, path=f"commands[{index}].id")
            return


async def _commit(call: Call, room: Room, submission: Submission | Reversal) -> dict[str, Any]:
    before = room.document.revision
    revision = (await room.commit(submission, *as_agent(call.principal)))["revision"]
    return {"revision": revision} if revision > before else {"revision": revision, "note": _REPEATED}


def _summary(effects: Effects) -> dict[str, Any]:
    return {
        "wouldCreate": [node_id for node_id, (before, after) in effects.items() if after and not before],
        "wouldUpdate": [node_id for node_id, (before, after) in effects.items() if after and before],
        "wouldDelete": [node_id for node_id, (before, after) in effects.items() if before and not after],
    }
