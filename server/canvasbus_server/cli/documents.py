"""`canvasbus docs`, `log`, `import`, `export`, `backup` and `restore`."""

import re
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from canvasbus_server.cli.options import Data, Json, Token, Url
from canvasbus_server.cli.remote import STANDARD_STREAM, counted, download, report, upload, with_server

if TYPE_CHECKING:
    from canvasbus.client.http import HttpClient
    from canvasbus.client.replies import DocumentInfo, ListedCommit

app = typer.Typer()
Doc = Annotated[str, typer.Argument(help="The document's id.")]
OnlyDoc = Annotated[str | None, typer.Option(help="Only this document.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite the file if it exists.")]
_FORMAT_BY_SUFFIX = {".excalidraw": "excalidraw", ".canvas": "jsoncanvas"}


@app.command()
def docs(as_json: Json = False, url: Url = None, token: Token = None, data: Data = None) -> None:
    """List the documents and their revisions."""

    async def work(client: "HttpClient") -> list["DocumentInfo"]:
        return [info async for info in client.documents()]

    found = with_server(url, token, data, work)
    width = max((len(info["id"]) for info in found), default=0)
    report(found, as_json, *(f"{info['id']:{width}}  revision {info['revision']}" for info in found))
    if not found and not as_json:
        print("No documents. `canvasbus import FILE` makes one.", file=sys.stderr)


@app.command()
def log(
    doc: Doc,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="The most to show; 0 shows all.")] = 50,
    after: Annotated[int | None, typer.Option(min=0, help="Start after this revision, oldest first.")] = None,
    as_json: Json = False,
    url: Url = None,
    token: Token = None,
    data: Data = None,
) -> None:
    """Show a document's commits, newest first. With --json they include their commands."""

    async def work(client: "HttpClient") -> list["ListedCommit"]:
        commits: list[ListedCommit] = []
        page = min(limit + 1, 1_000) if limit else 1_000
        async for commit in client.history(doc, after=after, newest_first=after is None, commands=as_json, page=page):
            if limit and len(commits) == limit:
                print(f"Showing {limit} commits; --limit 0 shows all.", file=sys.stderr)
                return commits
            commits.append(commit)
        if after is None and commits and commits[-1]["revision"] > 1:
            print(f"Commits before revision {commits[-1]['revision']} are no longer kept.", file=sys.stderr)
        return commits

    commits = with_server(url, token, data, work)
    report(commits, as_json, *(() if as_json else map(_describe, commits)))


def _describe(commit: "ListedCommit") -> str:
    time = datetime.fromtimestamp(commit["time"] / 1000)
    author, requester = commit["author"], commit.get("requestedBy")
    if commit.get("agent"):
        author += f" (agent, for {requester})" if requester else " (agent)"
    what = commit.get("label", f"Undo of revision {commit['undoes']}" if "undoes" in commit else "Edit")
    size = counted(commit["commandCount"], "change")
    return f"{commit['revision']:>6}  {time:%Y-%m-%d %H:%M:%S}  {author}  {what} ({size})"


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="An Excalidraw, JSON Canvas or canvasbus JSON file, or -.")],
    doc: Annotated[str | None, typer.Option(help="The document to add to.", show_default="the file's name")] = None,
    as_json: Json = False,
    url: Url = None,
    token: Token = None,
    data: Data = None,
) -> None:
    """Add a file to a document, which is created if need be."""
    from canvasbus.client.http import doc_path

    doc = doc or re.sub(r"[^A-Za-z0-9_]+", "-", file.stem).strip("-")[:128]
    if not doc:
        raise typer.BadParameter("the file's name gives no document id", param_hint="--doc")
    result = with_server(url, token, data, lambda client: upload(client, doc_path(doc, "/import"), file, "Importing"))
    lines = [f"Imported {counted(result['nodeCount'], 'node')} into {doc}, now at revision {result['revision']}."]
    if result["renamed"]:
        lines.append(f"{counted(len(result['renamed']), 'node')} got a new id, because the document had that one.")
    report({"doc": doc, **result}, as_json, *lines)


@app.command()
def export(
    doc: Doc,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = STANDARD_STREAM,
    format: Annotated[
        Literal["json", "excalidraw", "jsoncanvas"] | None, typer.Option(show_default="by the file's suffix, or json")
    ] = None,
    force: Force = False,
    as_json: Json = False,
    url: Url = None,
    token: Token = None,
    data: Data = None,
) -> None:
    """Write a document as a file, with its images."""
    from canvasbus.client.http import doc_path

    chosen = format or _FORMAT_BY_SUFFIX.get(output.suffix.lower(), "json")
    route = doc_path(doc, "/export")
    size = with_server(url, token, data, lambda client: download(client, route, output, force=force, format=chosen))
    if output != STANDARD_STREAM:
        result = {"doc": doc, "file": str(output), "format": chosen, "bytes": size}
        report(result, as_json, f"Wrote {doc} to {output} as {chosen}.")


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write, or -.")],
    doc: OnlyDoc = None,
    force: Force = False,
    as_json: Json = False,
    url: Url = None,
    token: Token = None,
    data: Data = None,
) -> None:
    """Save every document of a running server, with history, versions and images."""
    size = with_server(url, token, data, lambda client: download(client, "/api/backup", file, force=force, doc=doc))
    if file != STANDARD_STREAM:
        report({"file": str(file), "bytes": size}, as_json, f"Wrote {counted(size, 'byte')} to {file}.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file from `canvasbus backup`, or -.")],
    doc: OnlyDoc = None,
    into: Annotated[str | None, typer.Option(help="With --doc: the id to restore it under.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite documents that exist.")] = False,
    as_json: Json = False,
    url: Url = None,
    token: Token = None,
    data: Data = None,
) -> None:
    """Restore a backup into a running server, on either store."""
    query = {"doc": doc, "into": into, "replace": replace}
    result = with_server(url, token, data, lambda client: upload(client, "/api/backup", file, "Restoring", **query))
    report(result, as_json, f"Restored {counted(len(result['docs']), 'document')}.")
