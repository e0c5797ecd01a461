import json
import subprocess

from tests.formats.boards import drawing, encoded
from tests.support.processes import CANVASBUS, clean_environment, free_port


def run(folder, *arguments, status=0, **settings):
    environment = clean_environment(**settings)
    result = subprocess.run([*CANVASBUS, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def test_a_board_goes_in_and_out_with_only_the_local_secret(spawn_hub, tmp_path):
    hub = spawn_hub(secret=None)

    def canvasbus(*arguments, status=0):
        return run(tmp_path, *arguments, status=status, port=hub.port, data=hub.folder / "data")

    (tmp_path / "My plan.excalidraw").write_bytes(encoded(drawing()))
    assert "12 nodes into My-plan" in canvasbus("import", "My plan.excalidraw")
    assert "Import from Excalidraw (12 changes)" in canvasbus("log", "My-plan")
    canvasbus("export", "My-plan", "-o", "out.excalidraw")
    assert json.loads((tmp_path / "out.excalidraw").read_bytes()) == drawing()
    assert "--force" in canvasbus("backup", "out.excalidraw", status=1)

    canvasbus("backup", "all.backup")
    assert "replace" in canvasbus("restore", "all.backup", status=5)
    canvasbus("restore", "all.backup", "--doc", "My-plan", "--into", "copy")
    assert [info["id"] for info in json.loads(canvasbus("docs", "--json"))] == ["My-plan", "copy"]

    assert "no document" in canvasbus("export", "absent", "-o", "absent.json", status=4)
    assert {path.name for path in tmp_path.iterdir()} == {"hub", "My plan.excalidraw", "out.excalidraw", "all.backup"}
    assert "--token" in run(tmp_path, "docs", status=3, port=hub.port)


def test_without_a_server_it_says_how_to_start_one(tmp_path):
    assert "canvasbus serve" in run(tmp_path, "docs", status=7, port=free_port())
    assert not list(tmp_path.iterdir())
