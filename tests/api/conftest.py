import pytest

from canvasbus.client.http import HttpClient
from tests.support.clients import token


@pytest.fixture
async def api(server):
    """An admin's client."""
    async with HttpClient(server.url, token=token("ana", "admin")) as client:
        yield client
