"""Put twelve prompts to a real model, through the gateway and through `canvasbus agent`, and count what lands.

    CANVASBUS_MODEL_URL=http://127.0.0.1:8080 CANVASBUS_MODEL_TIMEOUT=120 python scripts/model_trial.py

Each prompt meets the same small board. A refused reply must leave it as it was, and a commit must spare what was
out of view or hidden, and be reversed exactly by undo. The exit status is 1 if any did not.
"""

import asyncio
import os
import secrets
import sys
import tempfile
import time
from collections import Counter
from functools import partial

import canvasbus
from canvasbus import CanvasbusError, box
from canvasbus.client.http import HttpClient
from canvasbus_server import Settings, create_app, issue_token
from canvasbus_server.running import serving

VIEW = box(0, 0, 900, 600)
CARDS = {"todo": (0, 0, "Buy milk"), "idea": (300, 40, "Teh launch"), "old": (600, 0, "Obsolete")}
OUT_OF_VIEW = {"far": (9_000, 9_000, "Elsewhere")}


def text(nodes, node_id, key="label"):
    return str(nodes[node_id]["payload"].get(key, "")).lower()


def added(nodes, word):
    return any(word in text(nodes, node_id) for node_id in nodes.keys() - CARDS.keys())


def edge(nodes, node_id, side):
    return nodes[node_id]["bounds"][side]


#: A prompt, the selection, and whether the nodes afterwards show that it was done.
PROMPTS = [
    ("Delete the selected card.", ["old"], lambda n: "old" not in n),
    ("Remove the card labelled Obsolete.", [], lambda n: "old" not in n),
    ("Rename the selected card to Buy bread.", ["todo"], lambda n: text(n, "todo") == "buy bread"),
    ("Fix the spelling of Teh launch.", ["idea"], lambda n: text(n, "idea") == "the launch"),
    ("Set the fill of the selected card to #ff0000.", ["todo"], lambda n: text(n, "todo", "fill") == "#ff0000"),
    ("Set every card's fill to #00ff00.", [], lambda n: all(text(n, c, "fill") == "#00ff00" for c in CARDS)),
    ("Add a note labelled Hello below the cards.", [], lambda n: added(n, "hello")),
    ("Add two new cards labelled Yes and No.", [], lambda n: added(n, "yes") and added(n, "no")),
    ("Move the selected card down by 200.", ["todo"], lambda n: edge(n, "todo", "minY") == 200),
    ("Make the selected card twice as tall.", ["old"], lambda n: edge(n, "old", "maxY") == 200),
    ("Align the tops of the cards.", [*CARDS], lambda n: len({edge(n, c, "minY") for c in CARDS}) == 1),
    ("Bring the selected card to the front.", ["idea"], lambda n: n["idea"]["zIndex"] > 0),
]


async def through_gateway(http, doc, prompt, selected):
    asked = {"documentId": "trial", "expectedRevision": doc.revision, "selectedIds": selected, "region": VIEW}
    plan = await http.call("POST", "/api/canvas-agent/plan", {**asked, "prompt": prompt})
    await http.call("POST", "/api/docs/trial/replies", {"actionId": secrets.token_hex(8), **plan})


async def through_bot(doc, prompt, selected):
    task = await doc.desk.outcome((await doc.desk.assign(prompt, selected=selected, region=VIEW))["id"])
    if task["status"] != "done":
        raise CanvasbusError(task["detail"])


async def attempt(way, hub, doc, prompt, selected, is_done):
    """What became of one prompt, and why."""
    document = (await hub.read("trial")).document
    before, revision = dict(document.nodes), document.revision
    try:
        await way(doc, prompt, selected)
    except CanvasbusError as error:
        return "refused" if (document.nodes, document.revision) == (before, revision) else "DAMAGE", str(error)
    after = dict(document.nodes)
    commands = document.log.entry(document.revision)[0]["commands"]
    await doc.undo()
    kept_hidden = all(after[card]["payload"].get("note") == "hidden" for card in CARDS if card in after)
    if document.nodes != before or after.get("far") != before["far"] or not kept_hidden:
        return "DAMAGE", commands
    try:
        return "committed, as asked" if is_done(after) else "committed, not as asked", commands
    except KeyError:
        return "committed, not as asked", commands


async def run_trial(hub, doc, http):
    tally = Counter()
    for name, way in (("gateway", partial(through_gateway, http)), ("bot", through_bot)):
        for prompt, *expectation in PROMPTS:
            started = time.monotonic()
            outcome, detail = await attempt(way, hub, doc, prompt, *expectation)
            tally[name, outcome] += 1
            print(f"{name} | {time.monotonic() - started:.0f} s | {prompt} | {outcome} | {detail!r}", flush=True)
    for (name, outcome), number in sorted(tally.items()):
        print(f"{name}: {number} {outcome}")
    return any(outcome == "DAMAGE" for _, outcome in tally)


async def main(folder):
    settings = Settings(secret=secrets.token_hex(), host="127.0.0.1", port=0, data=folder, redis=None)
    if settings.model_url is None:
        return "set CANVASBUS_MODEL_URL to an OpenAI-compatible endpoint"
    app, token = create_app(settings), issue_token(settings, "person", "editor", ["trial"])
    async with (
        serving(app) as url,
        canvasbus.connect(url, "trial", token=token, create=True) as doc,
        HttpClient(url, token=token, timeout=settings.model_timeout + 10) as http,
    ):
        for node_id, (x, y, label) in (CARDS | OUT_OF_VIEW).items():
            payload = {"label": label, "fill": "#ffffff", "note": "hidden"}
            await doc.create(node_id, kind="card", bounds=box(x, y, 200, 100), payload=payload)
        access = {"CANVASBUS_URL": url, "CANVASBUS_TOKEN": issue_token(settings, "bot", "agent", ["trial"])}
        command = sys.executable, "-m", "canvasbus_server", "agent", "trial", "--seconds", "600"
        bot = await asyncio.create_subprocess_exec(*command, env=os.environ | access, stdout=asyncio.subprocess.PIPE)
        try:
            await bot.stdout.readline()  # It has joined.
            return await run_trial(app.hub, doc, http)
        finally:
            bot.terminate()
            await bot.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        sys.exit(asyncio.run(main(data)))
