"""Users whose earlier tokens no longer count."""

import time

from canvasbus.core.rights import Principal
from canvasbus_server.store.contract import SERVER, Store

_KIND = "revocation"


class Revocations:
    """Each is an empty blob named `time:user`, so one listing reads them all and no two nodes overwrite."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.revoked_at: dict[str, float] = {}

    def covers(self, principal: Principal) -> bool:
        """A token with no `iat` cannot show that it is newer, so it is covered."""
        return principal.user in self.revoked_at and principal.issued_at <= self.revoked_at[principal.user]

    async def add(self, user: str) -> None:
        await self._store.put_blob(SERVER, _KIND, f"{time.time()!r}:{user}", b"")

    async def reload(self) -> bool:
        """Returns whether there are new ones."""
        known = dict(self.revoked_at)
        for name in await self._store.list_blobs(SERVER, _KIND):
            when, _, user = name.partition(":")
            self.revoked_at[user] = max(float(when), self.revoked_at.get(user, 0))
        return known != self.revoked_at
