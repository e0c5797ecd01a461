"""Fixtures for hubs on each store. A test that asks for `backend`, directly or not, runs on both."""

import asyncio
import inspect
from contextlib import AsyncExitStack, ExitStack
from types import SimpleNamespace

import pytest
from hypothesis import settings as hypothesis_settings

from canvasbus_server import Settings, create_app
from canvasbus_server.running import serving
from tests.support.processes import SECRET, HubProcess, RedisProcess

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
_APP_OPTIONS = ("policy", "authenticate", "authorize", "after_commit", "provider", "store")


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Cancel an async test that hangs. pytest-timeout alone would leave it running, and not say where it was."""
    test, config, marker = pyfuncitem.obj, pyfuncitem.config, pyfuncitem.get_closest_marker("timeout")
    seconds = float(marker.args[0] if marker else config.getoption("timeout") or config.getini("timeout"))

    async def bounded(**fixtures):
        await asyncio.wait_for(test(**fixtures), seconds * 0.8)

    if inspect.iscoroutinefunction(test) and not hasattr(test, "hypothesis"):
        pyfuncitem.obj = bounded
    try:
        return (yield)
    finally:
        pyfuncitem.obj = test


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def redis(tmp_path):
    with RedisProcess(tmp_path / "redis") as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def backend(request):
    """The settings that choose a store."""
    return {"redis": request.getfixturevalue("redis").url} if request.param == "redis" else {}


@pytest.fixture
async def start_hub(tmp_path):
    """Starts a hub in this process, on a real socket. Keywords are settings or arguments of `create_app`."""
    async with AsyncExitStack() as stack:

        async def start(*, direct=True, **options):
            app_options = {key: options.pop(key) for key in _APP_OPTIONS if key in options}
            settings = Settings(**{"secret": SECRET, "port": 0, "data": tmp_path / "data", **options})
            app = create_app(settings, **app_options)
            own = await stack.enter_async_context(AsyncExitStack())
            url = await own.enter_async_context(serving(app, direct=direct))
            return SimpleNamespace(url=url, app=app, hub=app.hub, port=int(url.rpartition(":")[2]), stop=own.aclose)

        yield start


@pytest.fixture
async def server(backend, start_hub):
    return await start_hub(**backend)


@pytest.fixture
def spawn_hub(tmp_path):
    """Starts `canvasbus serve` as a process. Keywords are settings."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(HubProcess(tmp_path / "hub", **settings))
