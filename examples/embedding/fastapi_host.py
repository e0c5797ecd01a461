"""Run `uvicorn fastapi_host:app` in this folder, and open http://127.0.0.1:8000/login/member."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from canvas import BOARD, activity, add_ticket, authenticate, canvas, log_in
from fastapi import Depends, FastAPI, HTTPException, Request

from canvasbus import CanvasbusError, Principal


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with canvas.lifespan():  # A mounted app's own lifespan does not run.
        await canvas.hub.create(BOARD)
        yield


async def current_user(request: Request) -> Principal:
    if (user := await authenticate(request, None)) is None:
        raise HTTPException(401)
    return user


app = FastAPI(lifespan=lifespan)
app.mount("/canvas", canvas)
app.get("/login/{user}")(log_in)


@app.post("/tickets")
async def new_ticket(user: Annotated[Principal, Depends(current_user)], title: str = "Untitled") -> dict[str, int]:
    try:
        return {"revision": (await add_ticket(title, user)).revision}
    except CanvasbusError as error:
        raise HTTPException(error.status, str(error)) from None


@app.get("/activity", dependencies=[Depends(current_user)])
async def recent_activity() -> list[str]:
    return list(activity)
