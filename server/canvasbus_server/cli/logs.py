"""Log records as text or JSON. No secret gets into one, and nobody's text can pass for a record."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from urllib.parse import unquote

from pydantic import BaseModel, SecretStr

from canvasbus_server.cli.failures import printable

_HIDDEN = "[hidden]"
_SHORTEST_SECRET = 6  # Hiding anything shorter would garble ordinary words, and so give it away.
_CREDENTIALS = re.compile(
    r"(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*"  # A JWT.
    r"|(?<=[Bb]earer )[\w.~+/=-]{8,}"
    r"|(?<=://)[^\s/]*(?=@)"  # The user and password of a URL.
    r"|(?<=password=)[^\s&\"]+"
)


class LogFormatter(logging.Formatter):
    def __init__(self, *, as_json: bool, secrets: Iterable[str] = ()) -> None:
        super().__init__()
        self._as_json = as_json
        self._secrets = sorted({each for each in secrets if len(each) >= _SHORTEST_SECRET}, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = self._hide(record.getMessage())
        trace = self._hide(self.formatException(record.exc_info)) if record.exc_info else ""
        if self._as_json:
            fields = {"time": time, "level": record.levelname.lower(), "logger": record.name, "pid": record.process}
            return json.dumps({**fields, "message": message, **({"exception": trace} if trace else {})})
        lines = [f"{time} {record.levelname} {record.name} {message}", *(f"  | {line}" for line in trace.splitlines())]
        return "\n".join(map(printable, lines))

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN)
        return _CREDENTIALS.sub(_HIDDEN, text)


def secrets_in(settings: BaseModel) -> Iterator[str]:
    """Each secret setting, and each password inside one that is a URL."""
    for _, value in settings:
        if isinstance(value, SecretStr):
            yield (text := value.get_secret_value())
            yield from (unquote(found.split(":", 1)[-1]) for found in _CREDENTIALS.findall(text))


def configure_logging(level: int | str, formatter: LogFormatter) -> None:
    """The level is for canvasbus alone: at lower ones, libraries log headers and URLs."""
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("canvasbus").setLevel(level)
