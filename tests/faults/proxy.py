"""A TCP proxy on loopback that deals connections among servers, and fails when told to."""

import asyncio
from contextlib import asynccontextmanager
from itertools import cycle


class _End(asyncio.Protocol):
    """One side of a connection. What it reads is written to the other side, unless it is being held."""

    def __init__(self):
        self.other = self.transport = None
        self.held = []

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if self.held is not None:
            self.held.append(data)
        elif not self.other.transport.is_closing():
            self.other.transport.write(data)

    def release(self):
        held, self.held = self.held or (), None
        if not self.other.transport.is_closing():
            self.other.transport.write(b"".join(held))
        if self.transport.is_closing():
            self.other.transport.close()

    def connection_lost(self, error):
        if self.held is None:
            self.other.transport.close()


class Proxy:
    def __init__(self, ports):
        self.lead_to(*ports)
        self._links = []
        self._tasks = set()
        self.is_refusing = False

    def lead_to(self, *ports):
        """Where new connections go."""
        self._ports, self._turns = ports, cycle(ports)

    def accept(self):
        client = _End()
        self._tasks.add(task := asyncio.create_task(self._link(client)))
        task.add_done_callback(self._tasks.discard)
        return client

    async def _link(self, client):
        for _ in () if self.is_refusing else self._ports:
            try:
                _, server = await asyncio.get_running_loop().create_connection(_End, "127.0.0.1", next(self._turns))
            except OSError:
                continue
            client.other, server.other = server, client
            self._links = [*self._open_links(), client]
            client.release()
            server.release()
            return
        while client.transport is None:
            await asyncio.sleep(0)
        client.transport.abort()

    def _open_links(self):
        return [client for client in self._links if not client.other.transport.is_closing()]

    def cut(self):
        for client in self._open_links():
            client.transport.abort()
            client.other.transport.abort()

    def swallow_replies(self):
        """Requests on the open connections still arrive, but nothing comes back. Returns the ends that swallow."""
        servers = [client.other for client in self._open_links()]
        for server in servers:
            server.held = []
        return servers

    def hold_requests(self):
        """Requests on the open connections wait until `release` is called on the ends returned, even if cut."""
        clients = self._open_links()
        for client in clients:
            client.held = []
        return clients


@asynccontextmanager
async def proxy_to(*ports):
    proxy = Proxy(ports)
    server = await asyncio.get_running_loop().create_server(proxy.accept, "127.0.0.1", 0)
    proxy.port = server.sockets[0].getsockname()[1]
    try:
        yield proxy
    finally:
        server.close()
        proxy.cut()
