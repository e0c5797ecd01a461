"""The official MCP client, over each transport."""

import json
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.clients import PATIENCE, token
from tests.support.processes import CANVASBUS, clean_environment


class Model:
    """Calls tools as a model would, and keeps all that it was shown."""

    def __init__(self, client):
        self.client, self.shown = client, []

    async def call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        self.shown.append(result.model_dump_json())
        value = json.loads(result.content[0].text)
        assert value == result.structured_content and result.is_error == ("code" in value)
        return value

    async def read(self, **arguments):
        return await self.call("read_context", document="board", **arguments)

    async def apply(self, context, *commands, tool="apply_plan", **arguments):
        return await self.call(tool, view=context["view"], label="Tidy", commands=list(commands), **arguments)


@asynccontextmanager
async def over_http(url, bearer=None, mode="auto"):
    headers = {"authorization": f"Bearer {bearer or token('bot', 'agent')}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=PATIENCE) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield Model(client)


@asynccontextmanager
async def over_stdio(url, *options, mode="auto", **settings):
    environment = clean_environment(url=url, **(settings or {"token": token("bot", "agent")}))
    program = StdioServerParameters(command=CANVASBUS[0], args=[*CANVASBUS[1:], "mcp", *options], env=environment)
    async with Client(program, mode=mode) as client:
        yield Model(client)
