"""Why an attempt failed: in words for a model, and in words for people."""

from textwrap import shorten

import orjson

from canvasbus.agent.context import DEFAULT_POLICY
from canvasbus.client.document import LiveDocument
from canvasbus.core.commands import PAYLOAD_FIELD
from canvasbus.core.errors import CanvasbusError, RevisionConflictError
from canvasbus.core.policy import Policy

_MAX_NAMED = 20


def conflict_feedback(conflict: RevisionConflictError, policy: Policy = DEFAULT_POLICY) -> str:
    """Holds no identity, and no payload key that a model is not shown."""
    # A callback decides node by node, so with one no key is known to be safe.
    shown_keys = () if policy.compact_payload else policy.payload_keys
    events: dict[str, None] = {}
    for change in conflict.changes:
        event = f"{orjson.dumps(change['id']).decode()} was {change['type']}d"
        fields = [
            field
            for field in change["fields"]
            if not field.startswith(PAYLOAD_FIELD) or field.removeprefix(PAYLOAD_FIELD) in shown_keys
        ]
        events[f"{event} ({', '.join(fields)})" if fields and change["type"] == "update" else event] = None
    named = list(events)[:_MAX_NAMED]
    if len(events) > _MAX_NAMED:
        named.append("and more")
    what = f": {'; '.join(named)}" if named else ""
    return f"The canvas changed, so the last plan was not applied{what}. Plan again from the nodes as they are now."


def reply_feedback(error: CanvasbusError) -> str:
    """For the InvalidError or PolicyError that a reply met."""
    return f"The last reply was refused, and nothing was applied. {error}. Send one corrected plan."


def conflict_for_people(conflict: RevisionConflictError, doc: LiveDocument) -> str:
    """Such as `Ana moved “Budget”`."""
    if not conflict.changes:
        return f"The board changed: {conflict.message}"
    *earlier, change = conflict.changes
    author = next((peer["name"] for peer in doc.peers.values() if peer["user"] == change["author"]), change["author"])
    verb = {"create": "added", "delete": "deleted"}.get(change["type"], "changed")
    if verb == "changed" and change["fields"] == ["bounds"]:
        verb = "moved"
    node = doc.confirmed.get(change["id"])
    label = shorten(str(node["payload"].get("label") or "")[:200], 40, placeholder="…") if node else ""
    what = f"“{label}”" if label.strip("…") else change["id"]
    return f"{author} {verb} {what}" + (f", among {len(conflict.changes)} changes" if earlier else "")
