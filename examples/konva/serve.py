"""Serve the Konva example beside a hub.

npm install --prefix examples/konva
python examples/konva/serve.py
"""

import asyncio
from contextlib import suppress
from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from canvasbus_server import Settings, create_app, issue_token
from canvasbus_server.running import serving

HERE = Path(__file__).parent


def host_for(hub, konva=HERE / "node_modules/konva", client=HERE / "node_modules/canvasbus"):
    routes = [
        Mount("/canvas", hub),
        Mount("/modules/konva", StaticFiles(directory=konva / "lib")),
        Mount("/modules/canvasbus", StaticFiles(directory=client / "src")),
        Mount("/", StaticFiles(directory=HERE / "public", html=True)),
    ]
    return Starlette(routes=routes)


async def main():
    settings = Settings()
    hub = create_app(settings)
    async with serving(hub, host=host_for(hub)) as url:
        print(f"Konva:            {url}/#token={issue_token(settings, 'kim', docs=['konva'])}")
        print(
            f"The same board:   {url}/canvas/d/konva#token={issue_token(settings, 'sam', docs=['konva'])}", flush=True
        )
        await asyncio.Event().wait()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(main())
