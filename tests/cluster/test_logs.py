"""Log records hold no secret, and cannot be forged."""

import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from canvasbus_server import Settings
from canvasbus_server.cli.logs import LogFormatter, secrets_in
from tests.support.clients import token
from tests.support.processes import SECRET

FORGERY = "x\n2030-01-01T00:00:00.000+00:00 INFO canvasbus.audit forged\r\x1b[2J\u2028\x85\ud800"


def written(text, *, as_json, secrets=()):
    """The record of an exception whose message, like the record's own, holds the text."""
    error = ValueError(text)
    record = logging.LogRecord("canvasbus", logging.ERROR, "", 0, "about %s", (text,), (ValueError, error, None))
    return LogFormatter(as_json=as_json, secrets=secrets).format(record)


@given(st.text().map(FORGERY.__add__))
def test_nobodys_text_can_start_a_record(text):
    first, *rest = written(text, as_json=False).splitlines()
    assert all(line.startswith("  | ") for line in rest)
    assert all(line.isprintable() for line in (first, *rest))
    (line,) = written(text, as_json=True).splitlines()
    assert line.isprintable()
    assert json.loads(line)["level"] == "error"


@pytest.mark.parametrize("as_json", [False, True])
def test_no_secret_is_written(as_json):
    url = "redis+sentinel://hub:p%40ssword-1@cache/main?sentinel_password=password-2"
    secrets = list(secrets_in(Settings(secret=SECRET, redis=url, model_key="sk-model-key")))
    leaks = [SECRET, "p@ssword-1", "password-2", "sk-model-key", token()]
    text = written(f"{' '.join(leaks)} {url} Bearer opaque-token https://ana:pw@host", as_json=as_json, secrets=secrets)
    assert not [leak for leak in (*leaks, "p%40ssword", "opaque-token", "ana:pw") if leak in text]
    assert "https://[hidden]@host" in text
