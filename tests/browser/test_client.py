"""The JavaScript client, in Node."""

from tests.browser.node import CLIENT, run, run_node, run_node_tests
from tests.support.clients import token
from tests.support.processes import SECRET, need


def test_against_a_real_hub(spawn_hub):
    run_node_tests("hub.test.js", HUB_URL=spawn_hub(messages_per_second=1000).url, HUB_SECRET=SECRET)


def test_against_scripted_sockets():
    run_node_tests("connection.test.js")


def test_the_packed_client_installs_and_edits(spawn_hub, tmp_path):
    npm = (need("npm"), "--offline", "--silent", "--no-audit", "--ignore-scripts")
    (tmp_path / "package.json").write_text("{}")
    archive = run(*npm, "pack", CLIENT, cwd=tmp_path).strip()
    run(*npm, "install", f"./{archive}", cwd=tmp_path)
    program = """
        import { box, connect } from "canvasbus";
        const doc = await connect(process.env.URL, "board", { token: process.env.TOKEN, create: true });
        console.log((await doc.create({ kind: "note", bounds: box(0, 0, 9, 9) })).author);
        doc.close();
    """
    assert run_node("--input-type=module", "-e", program, cwd=tmp_path, URL=spawn_hub().url, TOKEN=token()) == "ana\n"
