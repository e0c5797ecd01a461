"""Who is acting, and what that allows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

from canvasbus.core.commands import Effects
from canvasbus.core.errors import ForbiddenError

Role = Literal["viewer", "editor", "agent", "admin"]


@dataclass(frozen=True, slots=True)
class Principal:
    """An identity that the server has verified. Times are seconds since 1970."""

    user: str
    role: Role = "editor"
    #: Document ids or glob patterns.
    docs: tuple[str, ...] = ()
    name: str | None = None
    own_nodes_only: bool = False
    propose_only: bool = False
    issued_at: float = 0.0
    expires_at: float = math.inf
    #: Whatever else the host's hooks need to know.
    claims: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def may_open(self, doc: str) -> bool:
        return any(fnmatchcase(doc, pattern) for pattern in self.docs)

    def require(self, *roles: Role, to: str) -> None:
        if self.role not in roles:
            raise ForbiddenError(f"the {self.role} role may not {to}")


def check_may_commit(principal: Principal, requester: Principal | None) -> None:
    if principal.role == "viewer" or (requester is not None and requester.role == "viewer"):
        raise ForbiddenError("the viewer role may not edit")
    if principal.propose_only:
        raise ForbiddenError("this token may only propose changes, for a person to accept")


def check_node_rights(effects: Effects, principal: Principal) -> None:
    for node_id, (before, after) in effects.items():
        if principal.own_nodes_only and before is not None and before["createdBy"] != principal.user:
            raise ForbiddenError(f"{principal.user!r} may change only their own nodes, and not {node_id!r}")
        if principal.role == "agent" and any(node and "protected" in node for node in (before, after)):
            raise ForbiddenError(f"node {node_id!r} is protected from agents")
