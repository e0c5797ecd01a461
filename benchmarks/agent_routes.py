"""What the agent routes, the gateway and MCP cost on a small board and a large one.

Each figure is the median time of one request over loopback, with the client in the same process and a provider
that answers at once. A person's edit comes before each request, so the spatial index always has work to do.
"""

import asyncio
import json
import secrets
import statistics
import tempfile
import time
from functools import partial
from itertools import count

from canvasbus import box
from canvasbus.client.http import HttpClient
from canvasbus_server import Settings, create_app, issue_token
from canvasbus_server.running import serving

SIZES = (1_000, 100_000)
VIEWPORT = box(1_000, 1_000, 1_900, 1_000)
ROUNDS = 30
ids = count()


def card(number, side):
    payload = {"label": f"Card {number}", "fill": "#fde68a", "link": f"https://example.com/{number}"}
    bounds = box(number % side * 200, number // side * 150, 160, 100)
    return {"id": f"n{number}", "kind": "card", "bounds": bounds, "payload": payload}


def plan_for(nodes):
    patch = {"payload": {"fill": f"#{next(ids):06x}"}}
    return {"label": "Recolour", "commands": [{"type": "update", "id": node["id"], "patch": patch} for node in nodes]}


class InstantProvider:
    async def plan(self, prompt, context, tools):
        return json.dumps(plan_for(context.nodes[:10]))


class Board:
    def __init__(self, hub, client, size):
        self.hub, self.doc, self.size = hub, f"board-{size}", size
        self.post = partial(client.call, "POST")

    async def fill(self):
        await self.hub.create(self.doc)
        for start in range(0, self.size, 10_000):
            numbers = range(start, min(self.size, start + 10_000))
            await self.edit([{"type": "create", "node": card(number, int(self.size**0.5))} for number in numbers])

    async def edit(self, commands):
        self.revision = (await self.hub.submit(self.doc, {"actionId": f"a{next(ids)}", "commands": commands})).revision

    async def tool(self, name, **arguments):
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        result = (await self.post("/mcp", request))["result"]
        assert not result["isError"], result
        return result["structuredContent"]

    async def context(self):
        await self.post(f"/api/docs/{self.doc}/context", {"region": VIEWPORT})

    async def replies(self):
        content = json.dumps(plan_for({"id": f"n{number}"} for number in range(10)))
        body = {"actionId": f"a{next(ids)}", "expectedRevision": self.revision, "content": f"```json\n{content}\n```"}
        await self.post(f"/api/docs/{self.doc}/replies", body)

    async def gateway(self):
        body = {"documentId": self.doc, "expectedRevision": self.revision, "prompt": "Recolour", "region": VIEWPORT}
        await self.post("/api/canvas-agent/plan", body)

    async def mcp_read_and_apply(self):
        context = await self.tool("read_context", document=self.doc, region=VIEWPORT)
        await self.tool("apply_plan", view=context["view"], **plan_for(context["nodes"][:10]))

    async def mcp_search_with_no_match(self):
        await self.tool("search_nodes", document=self.doc, query="absent")

    async def milliseconds(self, request):
        times = []
        for _ in range(ROUNDS):
            await self.edit([{"type": "update", "id": "n0", "patch": {"bounds": box(next(ids) % 40, 0, 160, 100)}}])
            started = time.perf_counter()
            await request(self)
            times.append(time.perf_counter() - started)
        return 1000 * statistics.median(times)


async def main(folder):
    settings = Settings(secret=secrets.token_hex(), port=0, data=folder, gateway_requests_per_minute=10_000)
    app, token = create_app(settings, provider=InstantProvider()), issue_token(settings, "bot", "agent", ["*"])
    async with serving(app) as url, HttpClient(url, token=token) as client:
        boards = [Board(app.hub, client, size) for size in SIZES]
        for board in boards:
            await board.fill()
        print(f"{'ms a request':28}", *(f"{size:>9,}" for size in SIZES), f"{'ratio':>7}")
        requests = Board.context, Board.replies, Board.gateway, Board.mcp_read_and_apply, Board.mcp_search_with_no_match
        for request in requests:
            small, large = [await board.milliseconds(request) for board in boards]
            print(f"{request.__name__.replace('_', ' '):28} {small:9.2f} {large:9.2f} {large / small:7.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        asyncio.run(main(data))
