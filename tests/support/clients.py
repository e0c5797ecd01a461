"""Tokens, clients and commands for tests."""

import asyncio
from collections import deque
from contextlib import asynccontextmanager

import anyio
import httpx2
from websockets.asyncio.client import connect as open_socket

import canvasbus
from canvasbus.client.connection import socket_url
from canvasbus.core.wire import JSON
from canvasbus_server import Settings, issue_token
from tests.support.processes import SECRET

_SIGNER = Settings(secret=SECRET)
PATIENCE = 30  # Seconds. Only a failing test waits this long.


def token(user="ana", role="editor", docs=("*",), **options):
    return issue_token(_SIGNER, user, role, docs, **options)


def join(url, user="ana", role="editor", doc="board", **options):
    """An SDK client. An editor creates the document if need be."""
    return canvasbus.connect(url, doc, **{"token": token(user, role), "create": True, **options})


def http(url, user="ana", role="admin", **options):
    headers = {"authorization": f"Bearer {token(user, role, **options)}"}
    return httpx2.AsyncClient(base_url=url, headers=headers, trust_env=False, timeout=PATIENCE)


def create(node_id, x=0, y=0, **fields):
    return {"type": "create", "node": {"id": node_id, "kind": "card", "bounds": canvasbus.box(x, y, 10, 10), **fields}}


def move(node_id, x, y=0):
    return {"type": "update", "id": node_id, "patch": {"bounds": canvasbus.box(x, y, 10, 10)}}


def paint(node_id, **payload):
    return {"type": "update", "id": node_id, "patch": {"payload": payload}}


def delete(node_id):
    return {"type": "delete", "id": node_id}


def submit(action_id, *commands, **fields):
    return {"type": "submit", "actionId": action_id, "commands": list(commands), **fields}


async def until(condition):
    with anyio.fail_after(PATIENCE):
        while not condition():
            await asyncio.sleep(0.005)


class RawClient:
    """Speaks the protocol with no SDK between, so it can say anything."""

    def __init__(self, socket, codec):
        self.socket, self.codec = socket, codec
        self.unread = deque()
        self.welcome = None

    async def send(self, *messages):
        await self.socket.send(self.codec.encode(list(messages)), text=not self.codec.is_binary)

    async def receive(self, *types):
        """The next message, or the next of one of these types."""
        with anyio.fail_after(PATIENCE):
            while True:
                while not self.unread:
                    self.unread.extend(self.codec.decode(await self.socket.recv(decode=False)))
                if (message := self.unread.popleft())["type"] in types or not types:
                    return message

    async def ask(self, message):
        """Send a submission and return its commit or rejection."""
        await self.send(message)
        while (answer := await self.receive("commit", "rejected"))["actionId"] != message["actionId"]:
            pass
        return answer

    async def close_code(self):
        with anyio.fail_after(PATIENCE):
            await self.socket.wait_closed()
        return self.socket.close_code


@asynccontextmanager
async def dial(url, doc="board", codec=JSON, **options):
    """An open socket that has not said hello."""
    options = {"subprotocols": [codec.subprotocol], "proxy": None, "max_size": None, "close_timeout": 1, **options}
    async with open_socket(socket_url(url, doc), **options) as socket:
        yield RawClient(socket, codec)


@asynccontextmanager
async def raw(url, user="ana", role="editor", doc="board", codec=JSON, hello=None, **options):
    """A raw client that has been welcomed."""
    async with dial(url, doc, codec, **options) as client:
        await client.send({"type": "hello", "token": token(user, role), "create": True, **(hello or {})})
        client.welcome = await client.receive()
        assert client.welcome["type"] == "welcome", client.welcome
        yield client
