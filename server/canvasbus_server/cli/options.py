"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from canvasbus.core.rights import Role
    from canvasbus_server.settings import Settings

Host = Annotated[str | None, typer.Option(help="Address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="Port to listen on; 0 picks a free one.", show_default="8000")]
Data = Annotated[
    Path | None, typer.Option(help="Folder for the database and the secret.", show_default="canvasbus-data")
]
Redis = Annotated[str | None, typer.Option(metavar="URL", help="Store documents in Redis instead of SQLite.")]
Url = Annotated[
    str | None, typer.Option(envvar="CANVASBUS_URL", help="The server.", show_default="http://127.0.0.1:8000")
]
Token = Annotated[
    str | None,
    typer.Option(envvar="CANVASBUS_TOKEN", help="Without one, a token is made from the local secret."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]


def settings_from(**options: Any) -> "Settings":
    """Options that were given win over CANVASBUS_* variables."""
    from canvasbus_server.settings import Settings

    return Settings(**{name: value for name, value in options.items() if value is not None})


def server_url(url: str | None, settings: "Settings") -> str:
    return url or f"http://127.0.0.1:{settings.port}"


def local_token(settings: "Settings", user: str, role: "Role", docs: list[str]) -> str:
    """A token from the secret of the server on this machine. It never makes a secret that no server knows."""
    from canvasbus.core.errors import UnauthenticatedError
    from canvasbus_server.tokens import issue_token

    if settings.secret is None and not (settings.data / "secret").exists():
        raise UnauthenticatedError(f"no secret is in {settings.data}; pass --token, or --data with the server's folder")
    return issue_token(settings, user, role, docs)
