"""A chat completions endpoint on loopback that answers as a test tells it to."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

#: As an answer: say nothing until the caller hangs up.
SILENCE = object()


def plan(*commands, label="Tidy", **fields):
    return json.dumps({"label": label, "commands": list(commands), **fields})


def response(body, status=200, **headers):
    return status, headers, body if isinstance(body, bytes) else json.dumps(body).encode()


def completion(content=None, finish_reason="stop", **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **message}}
    return response({"choices": [{**choice, "finish_reason": finish_reason}]})


class MockModel:
    """An answer is a model's text, a `response`, or an async function of the request. The last one repeats."""

    def __init__(self):
        self.answers, self.requests, self.hang_ups = [], [], 0

    async def handle(self, reader, writer):
        start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
        text = (await reader.readexactly(int(headers["content-length"]))).decode()
        request = SimpleNamespace(path=start.split()[1], headers=headers, text=text, body=json.loads(text))
        self.requests.append(request)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        answer = await answer(request) if callable(answer) else answer
        with suppress(ConnectionError):
            if answer is SILENCE:
                await reader.read()
                self.hang_ups += 1
            else:
                status, headers, body = completion(answer) if isinstance(answer, str) else answer
                fields = {**headers, "content-length": len(body), "connection": "close"}
                head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
                writer.write(f"HTTP/1.1 {status} Status\r\n{head}\r\n".encode() + body)
                await writer.drain()
        writer.close()


@asynccontextmanager
async def mock_model(tls=None):
    model = MockModel()
    server = await asyncio.start_server(model.handle, "127.0.0.1", 0, ssl=tls)
    model.port = server.sockets[0].getsockname()[1]
    model.url = f"http://127.0.0.1:{model.port}"
    try:
        yield model
    finally:
        server.close()
