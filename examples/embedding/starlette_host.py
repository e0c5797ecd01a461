"""Run `uvicorn starlette_host:app` in this folder, and open http://127.0.0.1:8000/login/member."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from canvas import BOARD, activity, add_ticket, authenticate, canvas, log_in
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route

from canvasbus import CanvasbusError, Principal


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[None]:
    async with canvas.lifespan():  # A mounted app's own lifespan does not run.
        await canvas.hub.create(BOARD)
        yield


async def current_user(request: Request) -> Principal:
    if (user := await authenticate(request, None)) is None:
        raise HTTPException(401)
    return user


async def login(request: Request) -> Response:
    return log_in(request.path_params["user"])


async def new_ticket(request: Request) -> Response:
    user = await current_user(request)
    try:
        commit = await add_ticket(request.query_params.get("title", "Untitled"), user)
    except CanvasbusError as error:
        raise HTTPException(error.status, str(error)) from None
    return JSONResponse({"revision": commit.revision})


async def recent_activity(request: Request) -> Response:
    await current_user(request)
    return JSONResponse(list(activity))


routes = [
    Route("/login/{user}", login),
    Route("/tickets", new_ticket, methods=["POST"]),
    Route("/activity", recent_activity),
    Mount("/canvas", canvas),
]
app = Starlette(routes=routes, lifespan=lifespan)
