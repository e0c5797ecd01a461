import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from canvasbus import DisconnectedError, InvalidError, NotFoundError, box, connect_blocking
from tests.support.clients import PATIENCE, token

CARD = {"kind": "card", "bounds": box(0, 0, 10, 10)}


@pytest.fixture
def hub(spawn_hub):
    return spawn_hub()


async def test_it_edits_and_follows_even_inside_a_notebooks_running_loop(hub):
    watcher = connect_blocking(hub.url, "board", token=token("ben"), create=True)
    commits = watcher.commits()
    with connect_blocking(hub.url, "board", token=token()) as doc:
        doc.create("a", **CARD)
        before = doc.nodes
        with doc.transaction("Both") as edits:
            edits.update("a", payload={"label": "Ship"})
            edits.create("b", **CARD)
        assert (edits.commit.revision, edits.commit.label, set(doc.nodes)) == (2, "Both", {"a", "b"})
        with pytest.raises(InvalidError, match="absent"):
            doc.delete("absent")
        doc.undo()
        assert doc.nodes == before
        with ThreadPoolExecutor(4) as threads:
            assert sorted(threads.map(lambda _: doc.create(**CARD).revision, range(20))) == list(range(4, 24))
    assert [next(commits).revision for _ in range(23)] == list(range(1, 24))
    assert watcher.nodes == doc.nodes
    watcher.close()
    watcher.close()
    assert list(commits) == []
    with pytest.raises(DisconnectedError, match="closed"):
        doc.create(**CARD)


def test_a_failed_join_leaves_no_thread_and_a_lost_server_is_an_error(hub):
    threads = set(threading.enumerate())
    with pytest.raises(NotFoundError):
        connect_blocking(hub.url, "absent", token=token())
    assert set(threading.enumerate()) <= threads
    with (
        pytest.raises(DisconnectedError, match="no verdict"),
        connect_blocking(hub.url, "board", token=token(), create=True, timeout=2) as doc,
    ):
        hub.kill()
        doc.create(**CARD)


def test_a_script_that_never_closes_still_ends_cleanly(hub):
    script = f"import canvasbus; doc = canvasbus.connect_blocking({hub.url!r}, 'b', token={token()!r}, create=True)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=PATIENCE)
    assert (result.returncode, result.stderr) == (0, b"")
