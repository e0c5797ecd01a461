import pytest

from tests.gateway.model import mock_model


@pytest.fixture
async def model():
    async with mock_model() as mock:
        yield mock
